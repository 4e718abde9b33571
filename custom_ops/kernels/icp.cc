// Rigid point-to-point ICP from the identity, with no rejection of pairs.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels.h"

namespace ssl_net {
namespace {

using Vector3 = std::array<double, 3>;
using Vector4 = std::array<double, 4>;
using Matrix3 = std::array<Vector3, 3>;
using Matrix4 = std::array<Vector4, 4>;

struct Motion {
  Matrix3 rotation = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  Vector3 translation = {};

  template <typename T>
  double Apply(const T* point, int axis) const {
    const Vector3& row = rotation[axis];
    return row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + translation[axis];
  }
};

// The eigenvector of a symmetric matrix's largest eigenvalue, by Jacobi rotations.
Vector4 LeadingEigenvector(Matrix4 matrix) {
  constexpr int kSweeps = 8;  // Convergence is quadratic; a 4 x 4 matrix needs about five.
  Matrix4 vectors = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (int p = 0; p < 3; ++p) {
      for (int q = p + 1; q < 4; ++q) {
        if (matrix[p][q] == 0) continue;
        const double angle = 0.5 * std::atan(2 * matrix[p][q] / (matrix[q][q] - matrix[p][p]));
        const auto turn = [c = std::cos(angle), s = std::sin(angle)](double& u, double& v) {
          const double turned = c * u - s * v;
          v = s * u + c * v;
          u = turned;
        };
        for (int k = 0; k < 4; ++k) turn(matrix[k][p], matrix[k][q]);
        for (int k = 0; k < 4; ++k) turn(matrix[p][k], matrix[q][k]);
        for (int k = 0; k < 4; ++k) turn(vectors[p][k], vectors[q][k]);
      }
    }
  }
  int leading = 0;
  for (int k = 1; k < 4; ++k) {
    if (matrix[k][k] > matrix[leading][leading]) leading = k;
  }
  return vectors[leading];
}

// Horn's quaternion solution, which unlike an SVD can never return a reflection.
Matrix3 BestRotation(const Matrix3& covariance) {
  const auto [xx, xy, xz] = covariance[0];
  const auto [yx, yy, yz] = covariance[1];
  const auto [zx, zy, zz] = covariance[2];
  const auto [w, x, y, z] = LeadingEigenvector({{{xx + yy + zz, yz - zy, zx - xz, xy - yx},
                                                 {yz - zy, xx - yy - zz, xy + yx, zx + xz},
                                                 {zx - xz, xy + yx, yy - xx - zz, yz + zy},
                                                 {xy - yx, zx + xz, yz + zy, zz - xx - yy}}});
  return {{{1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)},
           {2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)},
           {2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)}}};
}

// The motion that brings each a[i] closest to b[partners[i]], by least squares.
Motion FitMotion(const float* a, int n, const float* b, const int32_t* partners) {
  Vector3 centre_a = {}, centre_b = {};
  for (int i = 0; i < n; ++i) {
    for (int axis = 0; axis < 3; ++axis) {
      centre_a[axis] += a[3 * i + axis];
      centre_b[axis] += b[3 * partners[i] + axis];
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    centre_a[axis] /= n;
    centre_b[axis] /= n;
  }
  Matrix3 covariance = {};
  for (int i = 0; i < n; ++i) {
    for (int row = 0; row < 3; ++row) {
      for (int column = 0; column < 3; ++column) {
        covariance[row][column] +=
            (a[3 * i + row] - centre_a[row]) * (b[3 * partners[i] + column] - centre_b[column]);
      }
    }
  }
  Motion motion{BestRotation(covariance)};
  for (int axis = 0; axis < 3; ++axis) {
    motion.translation[axis] = centre_b[axis] - motion.Apply(centre_a.data(), axis);
  }
  return motion;
}

}  // namespace

void IterativeClosestPoint(const float* a, int n, const float* b, int m, int max_rounds,
                           double tolerance, float* rotation, float* translation) {
  if (!AllFinite(a, n) || !AllFinite(b, m)) {
    std::fill_n(rotation, 9, std::numeric_limits<float>::quiet_NaN());
    std::fill_n(translation, 3, std::numeric_limits<float>::quiet_NaN());
    return;
  }
  Motion motion;
  std::vector<float> moved(3 * n);
  std::vector<int32_t> partners(n);
  double previous = std::numeric_limits<double>::infinity();
  for (int round = 0; round < max_rounds; ++round) {
    // Moving the original points keeps rounding from piling up: once the partners repeat,
    // so does the mean distance, exactly.
    for (int i = 0; i < n; ++i) {
      for (int axis = 0; axis < 3; ++axis) moved[3 * i + axis] = motion.Apply(a + 3 * i, axis);
    }
    NearestNeighbors(moved.data(), n, b, m, partners.data());
    motion = FitMotion(a, n, b, partners.data());

    double mean = 0;
    for (int i = 0; i < n; ++i) {
      const float* partner = b + 3 * partners[i];
      const double dx = moved[3 * i] - partner[0];
      const double dy = moved[3 * i + 1] - partner[1];
      const double dz = moved[3 * i + 2] - partner[2];
      mean += std::sqrt(dx * dx + dy * dy + dz * dz);
    }
    mean /= n;
    if (std::abs(previous - mean) < tolerance) break;
    previous = mean;
  }
  for (int row = 0; row < 3; ++row) {
    std::copy_n(motion.rotation[row].begin(), 3, rotation + 3 * row);
    translation[row] = motion.translation[row];
  }
}

}  // namespace ssl_net

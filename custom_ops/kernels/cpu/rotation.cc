#include "rotation.h"

#include <cmath>

namespace ssl_net::cpu {
namespace {

using Vector4 = std::array<double, 4>;
using Matrix4 = std::array<Vector4, 4>;

// The eigenvector of a symmetric matrix's largest eigenvalue, by Jacobi rotations.
Vector4 LeadingEigenvector(Matrix4 matrix) {
  constexpr int kSweeps = 8;  // Convergence is quadratic; a 4 x 4 matrix needs about five.
  Matrix4 vectors = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (int p = 0; p < 3; ++p) {
      for (int q = p + 1; q < 4; ++q) {
        const double spread = matrix[q][q] - matrix[p][p];
        if (std::abs(matrix[p][q]) <= 1e-16 * std::abs(spread)) continue;
        const double ratio = spread / (2 * matrix[p][q]);
        const double tangent =
            std::copysign(1 / (std::abs(ratio) + std::sqrt(ratio * ratio + 1)), ratio);
        const double c = 1 / std::sqrt(tangent * tangent + 1), s = tangent * c;
        const auto turn = [c, s](double& u, double& v) {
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

}  // namespace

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

}  // namespace ssl_net::cpu

// Rigid point-to-point ICP from the identity, with no rejection of pairs. Lengths here are scaled.
#include <cmath>
#include <numeric>

#include "box_tree.h"
#include "kernels.h"
#include "rotation.h"

namespace ssl_net::cpu {
namespace {

struct Motion {
  Matrix3 rotation = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  Vector3 translation = {};

  double Apply(double x, double y, double z, int axis) const {
    const Vector3& row = rotation[axis];
    return row[0] * x + row[1] * y + row[2] * z + translation[axis];
  }

  Block Apply(const Block& block) const {
    const auto& [x, y, z] = block.axes;
    Block moved;
    for (int axis = 0; axis < 3; ++axis) {
      for (int i = 0; i < kLanes; ++i) moved.axes[axis][i] = Apply(x[i], y[i], z[i], axis);
    }
    return moved;
  }
};

class Alignment {
 public:
  Alignment(const float* a, int n, const float* b, int m, float scale)
      : source_(a, n, scale),
        target_(SortedCloud(b, m, scale)),
        target_rows_(b, b + 3 * m),
        partners_(source_.rows.size()),
        partner_points_(source_.blocks.size()) {
    for (float& value : target_rows_) value *= scale;
    for (size_t slot = 0; slot < partners_.size(); ++slot) SetPartner(slot);
    for (int i = 0; i < 3 * n; ++i) source_centre_[i % 3] += double{a[i]} * scale / n;
  }

  // Pairs each moved point with its nearest, and returns the mean distance. Moving the original
  // points keeps rounding from piling up: once the partners repeat, so does the mean, exactly.
  double Pair(const Motion& motion) {
    double sum = 0;
    for (size_t block = 0; block < source_.blocks.size(); ++block) {
      const int first = block * kLanes;
      const Points moved = motion.Apply(source_.blocks[block]).Each();
      const Nearest earlier = {SquaredLengths(moved - partner_points_[block].Each()),
                               Load(&partners_[first])};
      const Nearest nearest = target_.Search(moved, earlier);
      Store(nearest.rows, &partners_[first]);
      for (int slot = first; slot < first + kLanes; ++slot) SetPartner(slot);
      const auto real = hn::RebindMask(kFloat, hn::Lt(Load(&source_.rows[first]), All(source_.size)));
      sum += Sum(hn::IfThenElseZero(real, hn::Sqrt(nearest.squared)));
    }
    return sum / source_.size;
  }

  // The motion that brings the points closest to their partners, by least squares.
  Motion Fit() const {
    // Sums by lane, which the compiler vectorises. Partners are measured from the target's first
    // point, so that an offset cancels before it is multiplied.
    double products[3][3][kLanes] = {}, sums[3][kLanes] = {};
    for (size_t block = 0; block < source_.blocks.size(); ++block) {
      const int32_t* rows = &source_.rows[block * kLanes];
      double p[3][kLanes], q[3][kLanes];
      for (int axis = 0; axis < 3; ++axis) {
        for (int i = 0; i < kLanes; ++i) {
          p[axis][i] = source_.blocks[block].axes[axis][i] - source_centre_[axis];
          q[axis][i] = (double{partner_points_[block].axes[axis][i]} - target_rows_[axis]) *
                       (rows[i] < source_.size);
          sums[axis][i] += q[axis][i];
        }
      }
      for (int cell = 0; cell < 9; ++cell) {
        const int row = cell / 3, column = cell % 3;
        for (int i = 0; i < kLanes; ++i) products[row][column][i] += p[row][i] * q[column][i];
      }
    }

    const auto total = [](const double* lanes) { return std::accumulate(lanes, lanes + kLanes, 0.); };
    Matrix3 covariance;
    for (int cell = 0; cell < 9; ++cell) {
      covariance[cell / 3][cell % 3] = total(products[cell / 3][cell % 3]);
    }
    Motion motion{BestRotation(covariance)};
    const auto [x, y, z] = source_centre_;
    for (int axis = 0; axis < 3; ++axis) {
      const double partners_centre = target_rows_[axis] + total(sums[axis]) / source_.size;
      motion.translation[axis] = partners_centre - motion.Apply(x, y, z, axis);
    }
    return motion;
  }

 private:
  void SetPartner(int slot) {
    partner_points_[slot / kLanes].Set(slot % kLanes, &target_rows_[3 * partners_[slot]]);
  }

  const SortedCloud source_;
  const BoxTree target_;
  std::vector<float> target_rows_;
  Vector3 source_centre_ = {};
  // By the source's slots.
  std::vector<int32_t> partners_;
  std::vector<Block> partner_points_;
};

Motion Align(Alignment alignment, int most_rounds, double tolerance) {
  Motion motion;
  double previous = INFINITY;
  for (int round = 0; round < most_rounds; ++round) {
    const double mean = alignment.Pair(motion);
    motion = alignment.Fit();
    if (std::abs(previous - mean) < tolerance) break;
    previous = mean;
  }
  return motion;
}

}  // namespace

void Icp(const Call& call, const Workers& workers) {
  const int64_t n = call.sizes.n, m = call.sizes.m;
  workers.ForEach(call.sizes.batch, 500 * n, [&](int64_t pair) {
    const float* a = call.Floats("a") + 3 * pair * n;
    const float* b = call.Floats("b") + 3 * pair * m;
    float* rotation = call.Floats("rotation") + 9 * pair;
    float* translation = call.Floats("translation") + 3 * pair;
    // A quarter leaves room for moved points, which may lie outside the box.
    const float scale = BoundsOf(a, n).With(BoundsOf(b, m)).Scale() / 4;
    if (std::isnan(scale)) {
      std::fill_n(rotation, 9, NAN);
      std::fill_n(translation, 3, NAN);
      return;
    }
    const Motion motion = Align(Alignment(a, n, b, m, scale), call.settings.count,
                                double{call.settings.tolerance} * scale);
    for (int row = 0; row < 3; ++row) {
      std::copy_n(motion.rotation[row].begin(), 3, rotation + 3 * row);
      translation[row] = motion.translation[row] / scale;
    }
  });
}

}  // namespace ssl_net::cpu

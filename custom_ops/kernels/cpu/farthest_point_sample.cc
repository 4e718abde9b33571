#include <cmath>

#include "box_tree.h"
#include "kernels.h"

namespace ssl_net::cpu {
namespace {

// Below any distance, so that neither padding nor a chosen point is picked, even among duplicates.
constexpr float kTaken = -1.0f;

// Tracks the farthest point in each box, and skips the boxes that a new point cannot be nearer to.
class Sampler {
 public:
  explicit Sampler(SortedCloud cloud) : tree_(std::move(cloud)) {
    const SortedCloud& sorted = tree_.cloud();
    const auto start = [&](const int32_t* rows) {
      Candidates candidates;
      for (int lane = 0; lane < kLanes; ++lane) {
        candidates.rows[lane] = rows[lane];
        candidates.squared[lane] = rows[lane] < sorted.size ? kInfinity : kTaken;
      }
      return candidates;
    };
    for (size_t slot = 0; slot < sorted.rows.size(); slot += kLanes) {
      points_.push_back(start(&sorted.rows[slot]));
    }
    for (const auto& level : tree_.levels()) {
      boxes_.emplace_back();
      for (const BoxTree::Boxes& node : level) boxes_.back().push_back(start(node.first_rows));
    }
  }

  // Takes a point, and returns the row of the next.
  int32_t Take(int32_t row, const Points& point) {
    return Update(boxes_.size() - 1, 0, row, point).row;
  }

 private:
  // In each lane, a point and its squared distance to the nearest chosen one.
  struct Candidates {
    float squared[kLanes];
    int32_t rows[kLanes];
  };
  struct Farthest {
    float squared;
    int32_t row;
  };

  static Farthest Best(Floats squared, Ints rows) {
    const Floats most = hn::MaxOfLanes(kFloat, squared);
    const Ints tied = Choose(hn::Eq(squared, most), rows, All(kNoIndex));
    return {hn::GetLane(most), hn::ReduceMin(kInt, tied)};
  }

  Farthest UpdateBlock(int block, int32_t row, const Points& point) {
    Candidates& candidates = points_[block];
    const Ints rows = Load(candidates.rows);
    const Floats to_point = SquaredLengths(tree_.cloud().blocks[block].Each() - point);
    const Floats squared = hn::IfThenElse(hn::RebindMask(kFloat, hn::Eq(rows, All(row))),
                                          All(kTaken), hn::Min(Load(candidates.squared), to_point));
    Store(squared, candidates.squared);
    return Best(squared, rows);
  }

  Farthest Update(int level, int node, int32_t row, const Points& point) {
    const BoxTree::Boxes& boxes = tree_.levels()[level][node];
    Candidates& candidates = boxes_[level][node];
    const Floats gaps = SquaredGaps(boxes.low.Each(), boxes.high.Each(), point, point);
    const Mask holds_row = hn::RebindMask(kFloat, hn::Eq(Load(candidates.rows), All(row)));
    const Mask changes = hn::Or(hn::Lt(gaps, Load(candidates.squared)), holds_row);
    int32_t lanes[kLanes];
    const int count = hn::CompressStore(hn::Iota(kInt, 0), hn::RebindMask(kInt, changes), kInt, lanes);
    for (int k = 0; k < count; ++k) {
      const int child = node * kLanes + lanes[k];
      const Farthest farthest =
          level > 0 ? Update(level - 1, child, row, point) : UpdateBlock(child, row, point);
      candidates.squared[lanes[k]] = farthest.squared;
      candidates.rows[lanes[k]] = farthest.row;
    }
    return Best(Load(candidates.squared), Load(candidates.rows));
  }

  const BoxTree tree_;
  std::vector<Candidates> points_;              // By block.
  std::vector<std::vector<Candidates>> boxes_;  // As the tree's levels.
};

}  // namespace

void FarthestPointSample(const Call& call, const Workers& workers) {
  const int64_t n = call.sizes.n, count = call.settings.count;
  if (count < 1 || count > n) {
    throw std::invalid_argument("cannot choose " + std::to_string(count) + " of " +
                                std::to_string(n) + " points");
  }
  workers.ForEach(call.sizes.batch, 30 * n + 200 * count, [&](int64_t item) {
    const float* points = call.Floats("a") + 3 * item * n;
    int32_t* chosen = call.Ints("chosen") + item * count;
    const float scale = BoundsOf(points, n).Scale();
    if (std::isnan(scale)) {
      throw std::invalid_argument("points must be finite, and cloud " + std::to_string(item) +
                                  " is not");
    }
    Sampler sampler(SortedCloud(points, n, scale));
    chosen[0] = 0;
    for (int k = 1; k < count; ++k) {
      const float* latest = points + 3 * chosen[k - 1];
      const float scaled[3] = {scale * latest[0], scale * latest[1], scale * latest[2]};
      chosen[k] = sampler.Take(chosen[k - 1], All(scaled));
    }
  });
}

}  // namespace ssl_net::cpu

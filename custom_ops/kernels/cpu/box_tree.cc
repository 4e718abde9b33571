#include "box_tree.h"

namespace ssl_net::cpu {
namespace {

HWY_INLINE Mask Beats(const Nearest& offer, const Nearest& best) {
  const Mask earlier = hn::RebindMask(kFloat, hn::Lt(offer.rows, best.rows));
  return hn::Or(hn::Lt(offer.squared, best.squared),
                hn::And(hn::Eq(offer.squared, best.squared), earlier));
}

HWY_INLINE void Compare(const Points& queries, const Block& block, const int32_t* rows,
                        Nearest& best) {
  Floats squared[kLanes];
  Floats least[2] = {All(kInfinity), All(kInfinity)};
#pragma GCC unroll 16
  for (int lane = 0; lane < kLanes; ++lane) {
    squared[lane] = SquaredLengths(queries - block.Broadcast(lane));
    least[lane % 2] = hn::Min(least[lane % 2], squared[lane]);
  }
  Nearest here = {hn::Min(least[0], least[1])};
#pragma GCC unroll 16
  for (int lane = 0; lane < kLanes; ++lane) {
    here.rows =
        Choose(hn::Eq(squared[lane], here.squared), hn::Min(here.rows, All(rows[lane])), here.rows);
  }
  best = {hn::Min(best.squared, here.squared), Choose(Beats(here, best), here.rows, best.rows)};
}

}  // namespace

struct BoxTree::Query {
  Points points, low, high;
  Nearest best;
};

BoxTree::BoxTree(SortedCloud cloud) : cloud_(std::move(cloud)) {
  Boxes empty;
  for (int axis = 0; axis < 3; ++axis) {
    Store(All(kInfinity), empty.low.axes[axis]);
    Store(All(-kInfinity), empty.high.axes[axis]);
  }
  std::fill_n(empty.first_rows, kLanes, kNoIndex);

  int children = cloud_.blocks.size();
  do {
    std::vector<Boxes> level(VectorsFor(children), empty);
    for (int child = 0; child < children; ++child) {
      const Boxes* below = levels_.empty() ? nullptr : &levels_.back()[child];
      const Block& low = below ? below->low : cloud_.blocks[child];
      const Block& high = below ? below->high : cloud_.blocks[child];
      const int32_t* rows = below ? below->first_rows : &cloud_.rows[child * kLanes];
      Boxes& node = level[child / kLanes];
      for (int axis = 0; axis < 3; ++axis) {
        node.low.axes[axis][child % kLanes] = Least(Load(low.axes[axis]));
        node.high.axes[axis][child % kLanes] = Most(Load(high.axes[axis]));
      }
      node.first_rows[child % kLanes] = hn::ReduceMin(kInt, Load(rows));
    }
    children = level.size();
    levels_.push_back(std::move(level));
  } while (children > 1);
}

Nearest BoxTree::Search(const Points& queries, const Nearest& guess) const {
  const auto least = [](Floats values) { return hn::MinOfLanes(kFloat, values); };
  const auto most = [](Floats values) { return hn::MaxOfLanes(kFloat, values); };
  Query query = {queries,
                 {least(queries.x), least(queries.y), least(queries.z)},
                 {most(queries.x), most(queries.y), most(queries.z)},
                 guess};
  Visit(levels_.size() - 1, 0, query);
  return query.best;
}

// Takes the node's children nearest first, until the rest are too far for every query.
void BoxTree::Visit(int level, int node, Query& query) const {
  constexpr int32_t kLaneBits = kLanes - 1;
  const Boxes& boxes = levels_[level][node];
  const Floats gaps = SquaredGaps(boxes.low.Each(), boxes.high.Each(), query.low, query.high);
  Ints waiting = Labelled(gaps, hn::Iota(kInt, 0), kLaneBits);

  for (int taken = 0; taken < kLanes; ++taken) {
    const Ints next = hn::MinOfLanes(kInt, waiting);
    if (hn::AllTrue(kFloat, hn::Lt(query.best.squared, Unlabelled(next, kLaneBits)))) return;
    waiting = hn::IfThenElse(hn::Eq(waiting, next), All(kNoIndex), waiting);

    const int lane = hn::GetLane(next) & kLaneBits;
    const Nearest at_best = {SquaredGaps(boxes.low.Broadcast(lane), boxes.high.Broadcast(lane),
                                         query.points, query.points),
                             All(boxes.first_rows[lane])};
    if (hn::AllFalse(kFloat, Beats(at_best, query.best))) continue;
    const int child = node * kLanes + lane;
    if (level > 0) {
      Visit(level - 1, child, query);
    } else {
      Compare(query.points, cloud_.blocks[child], &cloud_.rows[child * kLanes], query.best);
    }
  }
}

}  // namespace ssl_net::cpu

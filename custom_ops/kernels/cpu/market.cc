#include "market.h"

namespace ssl_net::cpu {
namespace {

// Each lane keeps this many of its best blocks, and the shortlist is the best of those.
constexpr int kDepth = std::max(2, 2 * kShortlist / kLanes);
constexpr int kFinalists = kDepth * kLanes;

}  // namespace

Market::Market(const SortedCloud& goods) {
  Goods none = {};
  std::fill_n(none.prices, kLanes, kInfinity);
  // A shortlist in a small market is filled up with empty blocks.
  blocks_.assign(std::max<int>(VectorsFor(goods.blocks.size()) * kLanes, kFinalists), none);
  across_ = blocks_;
  for (size_t slot = 0; slot < goods.rows.size(); ++slot) {
    const Block& points = blocks_[slot / kLanes].points = goods.blocks[slot / kLanes];
    for (int axis = 0; axis < 3; ++axis) {
      Across(slot).points.axes[axis][slot / kLanes % kLanes] = points.axes[axis][slot % kLanes];
    }
    if (goods.rows[slot] < goods.size) SetPrice(slot, 0);
  }
}

void Market::Rescan(Bidder& bidder) const {
  const Points point = All(bidder.point);
  Floats best[kDepth], floor = All(kInfinity);
  Ints blocks[kDepth];
  for (int depth = 0; depth < kDepth; ++depth) {
    best[depth] = All(kInfinity);
    blocks[depth] = All(static_cast<int32_t>(blocks_.size() - 1));
  }
  for (size_t first = 0; first < across_.size(); first += kLanes) {
    Floats lowest = All(kInfinity);
#pragma GCC unroll 16
    for (int k = 0; k < kLanes; ++k) lowest = hn::Min(lowest, across_[first + k].OffersTo(point));
    Ints block = hn::Iota(kInt, first);
    for (int depth = 0; depth < kDepth; ++depth) {
      const Mask better = hn::Lt(lowest, best[depth]);
      const Ints displaced = Choose(better, blocks[depth], block);
      blocks[depth] = Choose(better, block, blocks[depth]);
      block = displaced;
      const Floats higher = hn::Max(lowest, best[depth]);
      best[depth] = hn::Min(lowest, best[depth]);
      lowest = higher;
    }
    floor = hn::Min(floor, lowest);
  }

  // Ranks the finalists by counting. Measured from the lowest, the labels cannot blur it.
  const Floats least = hn::MinOfLanes(kFloat, best[0]);
  Ints keys[kDepth], ranks[kDepth];
  int32_t all_keys[kFinalists];
  for (int depth = 0; depth < kDepth; ++depth) {
    const Ints labels = hn::Iota(kInt, depth * kLanes);
    keys[depth] = Labelled(hn::Sub(best[depth], least), labels, kFinalists - 1);
    Store(keys[depth], all_keys + depth * kLanes);
    ranks[depth] = All(0);
  }
  HWY_FENCE;  // Broadcasts from memory are cheaper than the shuffles that a compiler would choose.
#pragma GCC unroll 32
  for (const int32_t key : all_keys) {
    for (int depth = 0; depth < kDepth; ++depth) {
      const auto behind = hn::Lt(All(key), keys[depth]);
      ranks[depth] = hn::MaskedAddOr(ranks[depth], behind, ranks[depth], All(1));
    }
  }

  int32_t shortlist[kShortlist + kLanes];
  for (int depth = 0, filled = 0; depth < kDepth; ++depth) {
    const auto listed = hn::Lt(ranks[depth], All(kShortlist));
    filled += hn::CompressStore(blocks[depth], listed, kInt, shortlist + filled);
    floor = hn::IfThenElse(hn::RebindMask(kFloat, listed), floor, hn::Min(floor, best[depth]));
  }
  std::copy_n(shortlist, kShortlist, bidder.shortlist);
  bidder.floor = Least(floor);
}

}  // namespace ssl_net::cpu

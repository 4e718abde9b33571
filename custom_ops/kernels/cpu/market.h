// The auction's goods with their prices, and each bidder's way to its lowest offers.
//
// Prices only rise, so a bidder keeps a shortlist of the blocks that had its lowest offers, and a
// floor under all other offers. It scans every good again only when the shortlist rises past that.
#ifndef SSL_NET_KERNELS_CPU_MARKET_H_
#define SSL_NET_KERNELS_CPU_MARKET_H_

#include <vector>

#include "sorted_cloud.h"

namespace ssl_net::cpu {

constexpr int kShortlist = 8;

struct Bidder {
  float point[3];
  float floor = -kInfinity;
  uint16_t shortlist[kShortlist] = {};
};

struct Offers {
  int slot;  // Of the lowest.
  float lowest;
  float runner_up;  // Or less.
};

class Market {
 public:
  explicit Market(const SortedCloud& goods);

  // Infinite for padding.
  float price(unsigned slot) const { return blocks_[slot / kLanes].prices[slot % kLanes]; }

  // After lowering a price, reset every bidder's floor.
  void SetPrice(unsigned slot, float price) {
    blocks_[slot / kLanes].prices[slot % kLanes] = price;
    Across(slot).prices[slot / kLanes % kLanes] = price;
  }

  HWY_INLINE Offers OffersTo(Bidder& bidder) const {
    Offers offers = Shortlisted(bidder);
    if (HWY_UNLIKELY(offers.lowest > bidder.floor)) {
      Rescan(bidder);
      offers = Shortlisted(bidder);
    }
    offers.runner_up = std::min(offers.runner_up, bidder.floor);
    return offers;
  }

 private:
  struct Goods {
    Block points;
    float prices[kLanes];

    HWY_INLINE Floats OffersTo(const Points& bidder) const {
      return hn::Add(hn::Sqrt(SquaredLengths(points.Each() - bidder)), Load(prices));
    }
  };

  Goods& Across(unsigned slot) { return across_[slot / kLanes / kLanes * kLanes + slot % kLanes]; }

  HWY_INLINE Offers Shortlisted(const Bidder& bidder) const {
    const Points point = All(bidder.point);
    Floats lowest = All(kInfinity), runner_up = lowest;
    Ints blocks = All(0);
#pragma GCC unroll 8
    for (const int block : bidder.shortlist) {
      const Floats offers = blocks_[block].OffersTo(point);
      blocks = Choose(hn::Lt(offers, lowest), All(block), blocks);
      runner_up = hn::Min(runner_up, hn::Max(offers, lowest));
      lowest = hn::Min(lowest, offers);
    }
    const Floats least = hn::MinOfLanes(kFloat, lowest);
    const int lane = hn::FindKnownFirstTrue(kFloat, hn::Eq(lowest, least));
    const Mask winner = hn::RebindMask(kFloat, hn::Eq(hn::Iota(kInt, 0), All(lane)));
    return {hn::ExtractLane(blocks, lane) * kLanes + lane, hn::GetLane(least),
            Least(hn::IfThenElse(winner, runner_up, lowest))};
  }

  void Rescan(Bidder& bidder) const;

  std::vector<Goods> blocks_;
  // The same goods with each kLanes blocks transposed, so that a lane sees one block.
  std::vector<Goods> across_;
};

}  // namespace ssl_net::cpu

#endif  // SSL_NET_KERNELS_CPU_MARKET_H_

// The best one-to-one matching. auction_rules.h explains the method.
#include <cmath>
#include <numeric>

#include "../auction_rules.h"
#include "kernels.h"
#include "market.h"

namespace ssl_net::cpu {
namespace {

constexpr int kNobody = -1;

// One pair's outputs.
struct Matching {
  float* distances;
  int32_t* partners;
  float* bound;
  float* prices;
};

class Auction {
 public:
  Auction(const float* bidders, const float* goods, int n, const AuctionRules& rules)
      : n_(n),
        rules_(rules),
        goods_(goods, n, rules.scale),
        market_(goods_),
        bidders_(n),
        queue_(n),
        lowest_offers_(n) {
    for (int i = 0; i < 3 * n; ++i) bidders_[i / 3].point[i % 3] = rules.scale * bidders[i];
    for (size_t slot = 0; slot < goods_.rows.size(); ++slot) {
      if (goods_.rows[slot] < n) slots_.push_back(slot);
    }
  }

  void Run(const Matching& result) {
    for (;;) {
      Deflate();
      MatchEveryone();
      double cost = 0;
      for (const int slot : slots_) cost += Distance(slot) / n_;
      if (rules_.MayEnd(cost)) {
        const double bound = Bound();
        if (rules_.Ends(cost, bound)) return Write(bound, result);
      }
      rules_.NextPhase(cost);
    }
  }

 private:
  void Deflate() {
    float lowest = kInfinity;
    for (const int slot : slots_) lowest = std::min(lowest, market_.price(slot));
    if (!rules_.IsInflated(lowest)) return;
    for (const int slot : slots_) market_.SetPrice(slot, market_.price(slot) - lowest);
    for (Bidder& bidder : bidders_) bidder.floor = -kInfinity;
  }

  // In sweeps over those without a good: neighbouring bids then overlap in the processor.
  void MatchEveryone() {
    owners_.assign(goods_.rows.size(), kNobody);
    std::iota(queue_.begin(), queue_.end(), 0);
    for (int waiting = n_; waiting > 0;) {
      int outbid = 0;
      for (int turn = 0; turn < waiting; ++turn) {
        const int bidder = queue_[turn];
        const auto [slot, lowest, runner_up] = market_.OffersTo(bidders_[bidder]);
        market_.SetPrice(slot, rules_.NewPrice(market_.price(slot), lowest, runner_up));
        queue_[outbid] = owners_[slot];
        outbid += owners_[slot] != kNobody;
        owners_[slot] = bidder;
      }
      waiting = outbid;
    }
  }

  // From a good to its owner.
  double Distance(int slot) const {
    double squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double good = goods_.blocks[slot / kLanes].axes[axis][slot % kLanes];
      const double difference = good - bidders_[owners_[slot]].point[axis];
      squared += difference * difference;
    }
    return std::sqrt(squared);
  }

  double Bound() {
    double offers = 0, prices = 0;
    for (int i = 0; i < n_; ++i) {
      offers += lowest_offers_[i] = market_.OffersTo(bidders_[i]).lowest;
      prices += market_.price(slots_[i]);
    }
    return AuctionRules::Bound(offers / n_, prices / n_);
  }

  void Write(double bound, const Matching& result) const {
    for (const int slot : slots_) {
      const int bidder = owners_[slot], good = goods_.rows[slot];
      const int in_a = rules_.a_bids ? bidder : good, in_b = rules_.a_bids ? good : bidder;
      result.distances[in_a] = Distance(slot) / rules_.scale;
      result.partners[in_a] = in_b;
      result.prices[in_b] = rules_.PriceInB(market_.price(slot), lowest_offers_[bidder]);
    }
    *result.bound = rules_.Reported(bound);
  }

  const int n_;
  AuctionRules rules_;
  const SortedCloud goods_;
  Market market_;
  std::vector<Bidder> bidders_;
  std::vector<int> slots_;   // Those that are not padding.
  std::vector<int> owners_;  // By slot.
  std::vector<int> queue_;
  std::vector<float> lowest_offers_;
};

}  // namespace

void Match(const Call& call, const Workers& workers) {
  const int64_t n = call.sizes.n;
  workers.ForEach(call.sizes.batch, 1000 * n, [&](int64_t pair) {
    const float* a = call.Floats("a") + 3 * pair * n;
    const float* b = call.Floats("b") + 3 * pair * n;
    const Matching result = {call.Floats("distances") + pair * n, call.Ints("partners") + pair * n,
                             call.Floats("bound") + pair, call.Floats("prices") + pair * n};
    const AuctionRules rules(BoundsOf(a, n), BoundsOf(b, n), call.settings.tolerance);
    if (!std::isnan(rules.scale)) {
      return Auction(rules.a_bids ? a : b, rules.a_bids ? b : a, n, rules).Run(result);
    }
    std::fill_n(result.distances, n, NAN);
    std::iota(result.partners, result.partners + n, 0);
    *result.bound = NAN;
    std::fill_n(result.prices, n, NAN);
  });
}

}  // namespace ssl_net::cpu

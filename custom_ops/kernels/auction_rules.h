// The rules of Bertsekas' auction with epsilon scaling, shared by the CPU and CUDA kernels.
//
// One cloud bids for the other, the goods. An offer is a distance plus a price. A phase matches
// everyone afresh, each to within epsilon of their lowest offer. For any prices,
// mean(lowest offers) - mean(prices) is at most the optimum, so the auction stops as soon as it
// has proved its matching good enough. Lengths here are scaled.
#ifndef SSL_NET_KERNELS_AUCTION_RULES_H_
#define SSL_NET_KERNELS_AUCTION_RULES_H_

#include "bounds.h"

namespace ssl_net {

class AuctionRules {
 public:
  AuctionRules(const Bounds& a, const Bounds& b, float tolerance)
      : scale(a.With(b).Scale()),
        // Bidders that lie together want the same goods, and fight over them.
        a_bids(a.Extent() >= b.Extent()),
        tolerance_(tolerance),
        extent_(fmax(a.With(b).Extent() * scale, 0x1p-60)) {
    epsilon_ = fmax(kFirstEpsilon * scale * fmin(a.Extent(), b.Extent()), LastEpsilon());
  }

  // It always rises, which is what makes a phase end. Rising by no more than the bidder's margin
  // where that will do leaves most bidders at their lowest offer, so the bound is tight.
  float NewPrice(float price, float lowest, float runner_up) const {
    const float margin = Lesser(runner_up - lowest, 2 * extent_);  // A lone good has no runner-up.
    return price + Greater(margin, Greater(epsilon_, price * 0x1p-23f));
  }

  // Prices that have drifted this far up are brought down, or floats would not resolve epsilon.
  bool IsInflated(float lowest_price) const { return lowest_price > extent_ / 8; }

  // Whether a phase that found this mean distance may be the last.
  bool MayEnd(double cost) const { return epsilon_ <= 1.5 * LikelyEpsilon(cost); }

  // From the means over the bidders and over the goods. It allows for the worst rounding of an
  // offer: under 4 float32 steps of the distance, and 1 of the sum.
  static double Bound(double lowest_offer, double price) {
    return fmax(0.0, lowest_offer * (1 - 5 * 0x1p-24) - price);
  }

  bool Ends(double cost, double bound) const {
    return cost - bound <= AllowedGap(cost) || epsilon_ <= LastEpsilon();
  }

  // Shrinks epsilon in even steps towards where the proof is likely to succeed.
  void NextPhase(double cost) {
    const double remaining = LikelyEpsilon(cost) / epsilon_;
    const double steps = fmax(1.0, rint(log(remaining) / log(kShrink)));
    epsilon_ = fmax(epsilon_ * (MayEnd(cost) ? 0.4 : pow(remaining, 1 / steps)), LastEpsilon());
  }

  // In the input's units. When b bids, its lowest offers, negated, prove at least the same bound.
  float PriceInB(float price, float lowest_offer) const {
    return (a_bids ? price : -lowest_offer) / scale;
  }

  // In the input's units, and never rounded up.
  float Reported(double bound) const {
    const float rounded = bound / scale;
    return rounded > bound / scale ? nextafterf(rounded, 0.0f) : rounded;
  }

  const float scale;  // NaN if a coordinate is not finite.
  const bool a_bids;

 private:
  static constexpr double kAbsoluteGap = 1e-6;   // Of the extent.
  static constexpr double kFirstEpsilon = 0.05;  // Of the goods' extent.
  static constexpr double kShrink = 0.2;

  // A little under what is promised, since the caller rounds both figures to float32.
  double AllowedGap(double cost) const {
    return fmax(tolerance_ * cost, kAbsoluteGap * extent_) - 0x1p-23 * cost;
  }
  double LikelyEpsilon(double cost) const { return 4 * AllowedGap(cost); }
  double LastEpsilon() const { return static_cast<float>(1e-7 * extent_); }

  const float tolerance_;
  const float extent_;
  float epsilon_;
};

}  // namespace ssl_net

#endif  // SSL_NET_KERNELS_AUCTION_RULES_H_

// The best one-to-one matching, by Bertsekas' auction with epsilon scaling.
//
// Points of a bid for points of b. An offer is a distance plus a price. Any prices give a lower
// bound on the optimum, so the auction stops as soon as it has proved its matching good enough.
#include <cmath>
#include <numeric>

#include "kernels.h"
#include "simd.h"

namespace ssl_net {
namespace {

constexpr double kRelativeGap = 1e-4;
// The rest are in units of the clouds' extent.
constexpr double kAbsoluteGap = 1e-6;
constexpr float kFirstEpsilon = 0.04f;
constexpr float kEpsilonShrink = 0.2f;
constexpr float kLastEpsilon = 2e-7f;  // About the spacing of floats near the highest offer.

struct Offers {
  int32_t cheapest;
  float lowest;
  float runner_up;
};

// Both clouds, a then b, in a box with sides of at most 1: float prices then resolve epsilon
// whatever the units and the origin.
std::vector<float> FitUnitBox(const float* a, const float* b, int n) {
  std::vector<float> both(a, a + 3 * n);
  both.insert(both.end(), b, b + 3 * n);
  double low[3] = {both[0], both[1], both[2]};
  double extent = std::numeric_limits<double>::min();
  for (size_t i = 0; i < both.size(); ++i) low[i % 3] = std::min<double>(low[i % 3], both[i]);
  for (size_t i = 0; i < both.size(); ++i) extent = std::max(extent, both[i] - low[i % 3]);
  for (size_t i = 0; i < both.size(); ++i) both[i] = (both[i] - low[i % 3]) / extent;
  return both;
}

class Auction {
 public:
  Auction(const float* bidders, const float* goods, int n)
      : n_(n), bidders_(bidders), goods_(goods, n), prices_(goods_.padded, kInfinity), owners_(n) {
    std::fill_n(prices_.begin(), n, 0.0f);
  }

  // Matches everyone afresh, each to within epsilon of their lowest offer.
  void Run(float epsilon, int32_t* match) {
    const float floor = *std::min_element(prices_.begin(), prices_.end());
    for (float& price : prices_) price -= floor;
    std::fill(owners_.begin(), owners_.end(), -1);

    for (int32_t newcomer = 0; newcomer < n_; ++newcomer) {
      for (int32_t bidder = newcomer; bidder >= 0;) {
        const Offers offers = Scan(bidder);
        float& price = prices_[offers.cheapest];
        // A price that always rises is what makes the auction end.
        price = std::max(price + (offers.runner_up - offers.lowest + epsilon),
                         std::nextafter(price, kInfinity));
        match[bidder] = offers.cheapest;
        std::swap(bidder, owners_[offers.cheapest]);
      }
    }
  }

  bool Proves(const int32_t* match) const {
    double cost = 0, bound = 0;
    for (int i = 0; i < n_; ++i) {
      const float* bidder = bidders_ + 3 * i;
      const int j = match[i];
      cost += std::hypot(bidder[0] - goods_.x[j], bidder[1] - goods_.y[j], bidder[2] - goods_.z[j]);
      bound += static_cast<double>(Scan(i).lowest) - prices_[i];
    }
    return cost - bound <= std::max(kRelativeGap * cost, kAbsoluteGap * n_);
  }

 private:
  Offers Scan(int32_t bidder) const {
    const float point[3] = {bidders_[3 * bidder], bidders_[3 * bidder + 1], bidders_[3 * bidder + 2]};
    Floats lowest = hn::Set(kFloat, kInfinity);
    Floats runner_up = lowest;
    Ints cheapest = hn::Iota(kInt, 0);
    for (int j = 0; j < goods_.padded; j += LaneCount()) {
      const Floats offers =
          hn::Add(hn::Sqrt(goods_.SquaredDistances(j, point)), hn::LoadU(kFloat, &prices_[j]));
      const auto cheaper = hn::RebindMask(kInt, hn::Lt(offers, lowest));
      cheapest = hn::IfThenElse(cheaper, hn::Iota(kInt, j), cheapest);
      runner_up = hn::Min(runner_up, hn::Max(offers, lowest));
      lowest = hn::Min(lowest, offers);
    }
    Offers result;
    result.lowest = hn::ReduceMin(kFloat, lowest);
    result.cheapest = FirstIndexOf(result.lowest, lowest, cheapest);
    const auto winner = hn::RebindMask(kFloat, hn::Eq(cheapest, hn::Set(kInt, result.cheapest)));
    result.runner_up = hn::ReduceMin(kFloat, hn::IfThenElse(winner, runner_up, lowest));
    return result;
  }

  const int n_;
  const float* bidders_;
  const Columns goods_;
  std::vector<float> prices_;  // Infinite for padding.
  std::vector<int32_t> owners_;
};

}  // namespace

void MatchOneToOne(const float* a, const float* b, int n, int32_t* match) {
  std::iota(match, match + n, 0);
  if (n == 1 || !AllFinite(a, n) || !AllFinite(b, n)) return;

  const std::vector<float> both = FitUnitBox(a, b, n);
  Auction auction(both.data(), both.data() + 3 * n, n);
  for (float epsilon = kFirstEpsilon;; epsilon = std::max(epsilon * kEpsilonShrink, kLastEpsilon)) {
    auction.Run(epsilon, match);
    if (epsilon == kLastEpsilon || auction.Proves(match)) return;
  }
}

}  // namespace ssl_net

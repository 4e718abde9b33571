// Approximate matching with no n x m array: a sweep over the distances for each round, and one more
// for the cost and its gradient. formulas.h has the steps for a single point.
#include <vector>

#include "../formulas.h"
#include "kernels.h"
#include "simd.h"

namespace ssl_net::cpu {
namespace {

using approx::kRounds;

// exp(-sharpness * squared), to 2e-7. Values that could never count beside approx::kGuard are 0,
// which keeps slow subnormal numbers out.
HWY_INLINE Floats Affinity(Floats squared, float sharpness) {
  constexpr float kLowestPower = -80;
  // Chebyshev interpolation of 2^x from -1/2 to 1/2.
  constexpr float kCoefficients[] = {0.00133908634f, 0.00967603192f, 0.0555035711f,
                                     0.240221075f, 0.693147188f, 1.00000008f};
  const Floats power = hn::Mul(squared, All(-1.44269504f * sharpness));
  const Ints whole = hn::NearestInt(hn::Max(power, All(kLowestPower)));
  const Floats rest = hn::Sub(power, hn::ConvertTo(kFloat, whole));
  Floats value = All(kCoefficients[0]);
  for (int k = 1; k < 6; ++k) value = hn::MulAdd(value, rest, All(kCoefficients[k]));
  const Ints bits = hn::Add(hn::BitCast(kInt, value), hn::ShiftLeft<23>(whole));
  return hn::IfThenElseZero(hn::Gt(power, All(kLowestPower)), hn::BitCast(kFloat, bits));
}

// The affinity in the round before, which is four times as sharp.
HWY_INLINE Floats Sharper(Floats affinity) {
  const Floats kept = hn::IfThenElseZero(hn::Gt(affinity, All(0x1p-20f)), affinity);
  const Floats square = hn::Mul(kept, kept);
  return hn::Mul(square, square);
}

class Transport {
 public:
  Transport(const float* a, int n, const float* b, int m)
      : a_(a), n_(n), m_(m), mass_(std::max(n, m)), senders_(n), receivers_(VectorsFor(m)) {
    for (Sender& sender : senders_) sender.supply = mass_ / n;
    for (int l = 0; l < m; ++l) {
      receivers_[l / kLanes].points.Set(l % kLanes, b + 3 * l);
      receivers_[l / kLanes].capacity[l % kLanes] = mass_ / m;
    }
    for (int round = 0; round < kRounds; ++round) Send(round);
  }

  // Returns the cost.
  float Total(float* a_gradient, float* b_gradient) const {
    std::vector<Block> pulls(receivers_.size());
    double cost = 0;
    for (int k = 0; k < n_; ++k) {
      const Points point = All(a_ + 3 * k);
      Floats costs = All(0.0f), slopes[3] = {costs, costs, costs};
      for (size_t block = 0; block < receivers_.size(); ++block) {
        const Points ahead = point - receivers_[block].points.Each();
        const Floats squared = SquaredLengths(ahead), distance = hn::Sqrt(squared);
        const Floats sent = Sent(senders_[k], receivers_[block], squared);
        costs = hn::MulAdd(sent, distance, costs);
        const Floats pull = hn::IfThenElseZero(hn::Gt(squared, All(0.0f)), hn::Div(sent, distance));
        const Floats sides[3] = {ahead.x, ahead.y, ahead.z};
        for (int axis = 0; axis < 3; ++axis) {
          slopes[axis] = hn::MulAdd(pull, sides[axis], slopes[axis]);
          float* other = pulls[block].axes[axis];
          Store(hn::NegMulAdd(pull, sides[axis], Load(other)), other);
        }
      }
      cost += Sum(costs);
      for (int axis = 0; axis < 3; ++axis) a_gradient[3 * k + axis] = Sum(slopes[axis]) / mass_;
    }
    for (int i = 0; i < 3 * m_; ++i) {
      b_gradient[i] = pulls[i / 3 / kLanes].axes[i % 3][i / 3 % kLanes] / mass_;
    }
    return cost / mass_;
  }

 private:
  struct Sender {
    float supply;
    float u[kRounds];
  };
  // Padding has no capacity.
  struct Receivers {
    Block points;
    float capacity[kLanes];
    float v[kRounds][kLanes];
  };
  // What a round's sweep touches, kept apart so that it fits the first cache.
  struct Working {
    Block points;
    float capacity[kLanes], earlier_v[kLanes], affinity[kLanes], offered[kLanes];
  };

  // One sweep both settles what each point of a sent in the round before and makes its new offer.
  void Send(int round) {
    const bool is_last = round == kRounds - 1;
    const float sharpness = approx::Sharpness(is_last ? round - 1 : round);
    std::vector<Working> working(receivers_.size());
    for (size_t block = 0; block < working.size(); ++block) {
      working[block].points = receivers_[block].points;
      Store(Load(receivers_[block].capacity), working[block].capacity);
      if (round > 0) Store(Load(receivers_[block].v[round - 1]), working[block].earlier_v);
    }

    float waiting_u = 0;  // The previous point's, which is added as its affinities are replaced.
    for (int k = 0; k < n_; ++k) {
      const Points point = All(a_ + 3 * k);
      Floats taken = All(0.0f), reachable = taken;
      for (Working& block : working) {
        Store(hn::MulAdd(All(waiting_u), Load(block.affinity), Load(block.offered)), block.offered);
        const Floats near = Affinity(SquaredLengths(point - block.points.Each()), sharpness);
        const Floats now = is_last ? All(1.0f) : near, earlier = is_last ? near : Sharper(near);
        Store(now, block.affinity);
        taken = hn::MulAdd(earlier, Load(block.earlier_v), taken);
        reachable = hn::MulAdd(now, Load(block.capacity), reachable);
      }
      Sender& sender = senders_[k];
      if (round > 0) sender.supply = std::max(0.f, sender.supply - sender.u[round - 1] * Sum(taken));
      waiting_u = sender.u[round] = approx::Offer(sender.supply, Sum(reachable));
    }

    for (int l = 0; l < m_; ++l) {
      const int block = l / kLanes, lane = l % kLanes;
      const float offered = working[block].offered[lane] + waiting_u * working[block].affinity[lane];
      receivers_[block].v[round][lane] = approx::Accept(offered, receivers_[block].capacity[lane]);
    }
  }

  // Over all rounds.
  HWY_INLINE static Floats Sent(const Sender& from, const Receivers& to, Floats squared) {
    Floats sent = All(0.0f), affinity = All(1.0f);
#pragma GCC unroll 10
    for (int round = kRounds - 1; round >= 0; --round) {
      if (round < kRounds - 1) {
        affinity = round % 2 ? Sharper(affinity) : Affinity(squared, approx::Sharpness(round));
      }
      sent = hn::MulAdd(hn::Mul(affinity, All(from.u[round])), Load(to.v[round]), sent);
    }
    return sent;
  }

  const float* a_;
  const int n_, m_;
  const float mass_;
  std::vector<Sender> senders_;
  std::vector<Receivers> receivers_;
};

}  // namespace

void ApproxMatch(const Call& call, const Workers& workers) {
  const int64_t n = call.sizes.n, m = call.sizes.m;
  workers.ForEach(call.sizes.batch, n * m, [&](int64_t pair) {
    const float* a = call.Floats("a") + 3 * pair * n;
    const float* b = call.Floats("b") + 3 * pair * m;
    float* a_gradient = call.Floats("a_gradient") + 3 * pair * n;
    float* b_gradient = call.Floats("b_gradient") + 3 * pair * m;
    float& cost = call.Floats("cost")[pair];
    if (BoundsOf(a, n).With(BoundsOf(b, m)).finite) {
      cost = Transport(a, n, b, m).Total(a_gradient, b_gradient);
    } else {
      cost = NAN;
      std::fill_n(a_gradient, 3 * n, NAN);
      std::fill_n(b_gradient, 3 * m, NAN);
    }
  });
}

}  // namespace ssl_net::cpu

// The arithmetic that the CPU and CUDA kernels must agree on.
#ifndef SSL_NET_KERNELS_FORMULAS_H_
#define SSL_NET_KERNELS_FORMULAS_H_

#include "bounds.h"

namespace ssl_net {

// One coordinate of the gradient of weight * distance, at the point that is `difference` ahead of
// its partner. It is zero at zero distance, and NaN where the distance is.
inline float Slope(float difference, float distance, float weight, bool squared) {
  if (squared) return distance == distance ? 2 * difference * weight : NAN;
  return distance == 0 ? 0 : difference / distance * weight;
}

// Approximate matching (Fan et al. 2017). In round r, the mass sent from point k to point l is
// u_rk exp(-sharpness_r D_kl^2) v_rl.
namespace approx {

constexpr int kRounds = 10;
constexpr float kGuard = 1e-9f;

// 4^7, 4^6, ... 4^-1, and then 0.
inline float Sharpness(int round) {
  return round == kRounds - 1 ? 0 : 16384.0f / (1 << 2 * round);
}

// u, for a point of a that can reach this much capacity.
inline float Offer(float supply, float reachable) { return supply / (kGuard + reachable); }

// v, for a point of b that is offered this much for each unit of its capacity, which it uses up.
inline float Accept(float offered, float& capacity) {
  const float asked = capacity * offered;
  const float accepted = capacity * Lesser(1, capacity / (asked + kGuard));
  capacity = Greater(0, capacity - asked);
  return accepted;
}

}  // namespace approx
}  // namespace ssl_net

#endif  // SSL_NET_KERNELS_FORMULAS_H_

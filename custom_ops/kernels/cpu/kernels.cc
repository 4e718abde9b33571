#include "kernels.h"

#include <map>

#include "simd.h"

namespace ssl_net {

void RunOnCpu(const Call& call, const Workers& workers) {
  static const std::map<std::string, void (*)(const Call&, const Workers&)> kernels = {
      {"NearestNeighbors", cpu::NearestNeighbors},
      {"Match", cpu::Match},
      {"DistanceGradient", cpu::DistanceGradient},
      {"ApproxMatch", cpu::ApproxMatch},
      {"Icp", cpu::Icp},
      {"FarthestPointSample", cpu::FarthestPointSample},
  };
  kernels.at(call.signature.name)(call, workers);
}

Bounds cpu::BoundsOf(const float* points, int n) {
  Bounds bounds;
  int done = 0;
  if (n >= kLanes) {
    Points low = LoadRows(points), high = low;
    Floats zero_if_finite = All(0.0f);
    for (; done + kLanes <= n; done += kLanes) {
      const Points p = LoadRows(points + 3 * done);
      low = {hn::Min(low.x, p.x), hn::Min(low.y, p.y), hn::Min(low.z, p.z)};
      high = {hn::Max(high.x, p.x), hn::Max(high.y, p.y), hn::Max(high.z, p.z)};
      zero_if_finite = hn::Add(zero_if_finite, SquaredLengths(p - p));
    }
    bounds = {{Least(low.x), Least(low.y), Least(low.z)},
              {Most(high.x), Most(high.y), Most(high.z)},
              Sum(zero_if_finite) == 0};
  }
  for (int i = 3 * done; i < 3 * n; ++i) bounds.Add(i % 3, points[i]);
  return bounds;
}

}  // namespace ssl_net

const char* ssl_net_instruction_set() { return hwy::TargetName(HWY_TARGET); }

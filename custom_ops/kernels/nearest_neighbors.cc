#include <cmath>

#include "kernels.h"
#include "simd.h"

namespace ssl_net {
namespace {

// The sweep remembers only which run of b held the minimum, which saves a compare and a blend
// on every distance. The winning run is then searched again, in whole vectors.
constexpr int kRunLength = std::max<int>(16, hn::MaxLanes(kFloat));

}  // namespace

bool AllFinite(const float* points, int n) {
  return std::all_of(points, points + 3 * n, [](float value) { return std::isfinite(value); });
}

void NearestNeighbors(const float* a, int n, const float* b, int m, int32_t* nearest) {
  const Columns queries(a, n);
  const Columns targets(b, m);
  std::vector<int32_t> best_runs(LaneCount());

  for (int first = 0; first < n; first += LaneCount()) {
    Floats best = hn::Set(kFloat, kInfinity);
    Ints best_run = hn::Zero(kInt);
    for (int run = 0; run < m; run += kRunLength) {
      Floats least = hn::Set(kFloat, kInfinity);
      const int end = std::min(run + kRunLength, m);
#pragma GCC unroll 4
      for (int j = run; j < end; ++j) {
        least = hn::Min(least, queries.SquaredDistances(first, b + 3 * j));
      }
      const auto closer = hn::RebindMask(kInt, hn::Lt(least, best));
      best_run = hn::IfThenElse(closer, hn::Set(kInt, run), best_run);
      best = hn::Min(best, least);
    }
    hn::StoreU(best_run, kInt, best_runs.data());

    for (int i = first; i < std::min(first + LaneCount(), n); ++i) {
      const int run = best_runs[i - first];
      float least = kInfinity;
      nearest[i] = run;
      for (int j = run; j < std::min(run + kRunLength, m); j += LaneCount()) {
        const Floats distances = targets.SquaredDistances(j, a + 3 * i);
        const float here = hn::ReduceMin(kFloat, distances);
        if (here < least) {
          least = here;
          nearest[i] = std::min(FirstIndexOf(here, distances, hn::Iota(kInt, j)), m - 1);
        }
      }
    }
  }
}

}  // namespace ssl_net

#include "kernels.h"
#include "simd.h"

namespace ssl_net {

void FarthestPointSample(const float* points, int n, int count, int32_t* chosen) {
  // Below any distance, so that neither padding nor a chosen point is picked, even among duplicates.
  constexpr float kTaken = -1.0f;
  const Columns cloud(points, n);
  std::vector<float> to_chosen(cloud.padded, kTaken);
  std::fill_n(to_chosen.begin(), n, kInfinity);

  int32_t latest = 0;
  for (int k = 0; k < count; ++k) {
    chosen[k] = latest;
    to_chosen[latest] = kTaken;
    const float point[3] = {cloud.x[latest], cloud.y[latest], cloud.z[latest]};
    Floats farthest = hn::Set(kFloat, kTaken);
    Ints index = hn::Zero(kInt);
    for (int i = 0; i < cloud.padded; i += LaneCount()) {
      const Floats distances =
          hn::Min(hn::LoadU(kFloat, &to_chosen[i]), cloud.SquaredDistances(i, point));
      hn::StoreU(distances, kFloat, &to_chosen[i]);
      const auto farther = hn::RebindMask(kInt, hn::Gt(distances, farthest));
      index = hn::IfThenElse(farther, hn::Iota(kInt, i), index);
      farthest = hn::Max(farthest, distances);
    }
    latest = FirstIndexOf(hn::ReduceMax(kFloat, farthest), farthest, index);
  }
}

}  // namespace ssl_net

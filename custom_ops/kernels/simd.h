// Vector types and a cloud laid out for them. Highway picks the instructions at compile time.
#ifndef SSL_NET_KERNELS_SIMD_H_
#define SSL_NET_KERNELS_SIMD_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "hwy/highway.h"

namespace ssl_net {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloat;
constexpr hn::RebindToSigned<decltype(kFloat)> kInt;
using Floats = hn::Vec<decltype(kFloat)>;
using Ints = hn::Vec<decltype(kInt)>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

inline int LaneCount() { return static_cast<int>(hn::Lanes(kFloat)); }

// One array a coordinate, filled up to whole vectors with copies of the last point.
struct Columns {
  Columns(const float* points, int n)
      : padded((n + LaneCount() - 1) / LaneCount() * LaneCount()), x(padded), y(padded), z(padded) {
    for (int i = 0; i < padded; ++i) {
      const float* point = points + 3 * std::min(i, n - 1);
      x[i] = point[0];
      y[i] = point[1];
      z[i] = point[2];
    }
  }

  // From `point` to the vector of points that starts at `first`. Subtracting before squaring
  // keeps small distances exact far from the origin.
  HWY_INLINE Floats SquaredDistances(int first, const float* point) const {
    const Floats dx = hn::Sub(hn::LoadU(kFloat, &x[first]), hn::Set(kFloat, point[0]));
    const Floats dy = hn::Sub(hn::LoadU(kFloat, &y[first]), hn::Set(kFloat, point[1]));
    const Floats dz = hn::Sub(hn::LoadU(kFloat, &z[first]), hn::Set(kFloat, point[2]));
    return hn::MulAdd(dz, dz, hn::MulAdd(dy, dy, hn::Mul(dx, dx)));
  }

  int padded;
  std::vector<float> x, y, z;
};

// The lowest of `indices` among the lanes where `values` equals `wanted`.
HWY_INLINE int32_t FirstIndexOf(float wanted, Floats values, Ints indices) {
  const auto found = hn::RebindMask(kInt, hn::Eq(values, hn::Set(kFloat, wanted)));
  const Ints none = hn::Set(kInt, std::numeric_limits<int32_t>::max());
  return hn::ReduceMin(kInt, hn::IfThenElse(found, indices, none));
}

}  // namespace ssl_net

#endif  // SSL_NET_KERNELS_SIMD_H_

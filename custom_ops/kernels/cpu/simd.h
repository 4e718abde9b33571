// Vector types, and points laid out for them. Highway picks the instructions at compile time.
#ifndef SSL_NET_KERNELS_CPU_SIMD_H_
#define SSL_NET_KERNELS_CPU_SIMD_H_

#include <algorithm>
#include <cstdint>
#include <limits>

// Vectors of a size known only at run time cannot be members, so Arm uses NEON.
#define HWY_DISABLED_TARGETS HWY_ALL_SVE
#define HWY_COMPILE_ONLY_STATIC
#include "hwy/highway.h"

namespace ssl_net::cpu {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloat;
constexpr hn::RebindToSigned<decltype(kFloat)> kInt;
constexpr int kLanes = hn::MaxLanes(kFloat);
using Floats = hn::Vec<decltype(kFloat)>;
using Ints = hn::Vec<decltype(kInt)>;
using Mask = hn::Mask<decltype(kFloat)>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr int32_t kNoIndex = std::numeric_limits<int32_t>::max();

inline int VectorsFor(int values) { return (values + kLanes - 1) / kLanes; }

HWY_INLINE Floats All(float value) { return hn::Set(kFloat, value); }
HWY_INLINE Ints All(int32_t value) { return hn::Set(kInt, value); }
HWY_INLINE Floats Load(const float* values) { return hn::LoadU(kFloat, values); }
HWY_INLINE Ints Load(const int32_t* values) { return hn::LoadU(kInt, values); }
HWY_INLINE void Store(Floats vector, float* values) { hn::StoreU(vector, kFloat, values); }
HWY_INLINE void Store(Ints vector, int32_t* values) { hn::StoreU(vector, kInt, values); }
HWY_INLINE float Least(Floats values) { return hn::ReduceMin(kFloat, values); }
HWY_INLINE float Most(Floats values) { return hn::ReduceMax(kFloat, values); }
HWY_INLINE float Sum(Floats values) { return hn::ReduceSum(kFloat, values); }
HWY_INLINE Ints Choose(Mask mask, Ints yes, Ints no) {
  return hn::IfThenElse(hn::RebindMask(kInt, mask), yes, no);
}

// A point in each lane.
struct Points {
  Floats x, y, z;
};

HWY_INLINE Points All(const float* point) { return {All(point[0]), All(point[1]), All(point[2])}; }

HWY_INLINE Points LoadRows(const float* rows) {
  Points points;
  hn::LoadInterleaved3(kFloat, rows, points.x, points.y, points.z);
  return points;
}

// Subtracting before squaring keeps small distances exact far from the origin.
HWY_INLINE Points operator-(const Points& a, const Points& b) {
  return {hn::Sub(a.x, b.x), hn::Sub(a.y, b.y), hn::Sub(a.z, b.z)};
}

HWY_INLINE Floats SquaredLengths(const Points& p) {
  return hn::MulAdd(p.z, p.z, hn::MulAdd(p.y, p.y, hn::Mul(p.x, p.x)));
}

// Never more than the squared distance that SquaredLengths gives for any two points of the boxes.
HWY_INLINE Floats SquaredGaps(const Points& low, const Points& high, const Points& other_low,
                              const Points& other_high) {
  const Points ahead = low - other_high, behind = other_low - high;
  const auto gap = [](Floats u, Floats v) { return hn::Max(hn::Max(u, v), All(0.0f)); };
  return SquaredLengths({gap(ahead.x, behind.x), gap(ahead.y, behind.y), gap(ahead.z, behind.z)});
}

// A vector's worth of points in memory.
struct alignas(sizeof(Floats)) Block {
  float axes[3][kLanes];

  HWY_INLINE Points Each() const { return {Load(axes[0]), Load(axes[1]), Load(axes[2])}; }
  HWY_INLINE Points Broadcast(int lane) const {
    return {All(axes[0][lane]), All(axes[1][lane]), All(axes[2][lane])};
  }
  HWY_INLINE void Set(int lane, const float* point) {
    for (int axis = 0; axis < 3; ++axis) axes[axis][lane] = point[axis];
  }
};

// Non-negative floats as integers in the same order, with `labels` in place of the lowest bits.
// One minimum then finds both a value, rounded down, and where it came from.
HWY_INLINE Ints Labelled(Floats values, Ints labels, int32_t label_mask) {
  return hn::OrAnd(labels, hn::BitCast(kInt, values), All(~label_mask));
}

HWY_INLINE Floats Unlabelled(Ints keys, int32_t label_mask) {
  return hn::BitCast(kFloat, hn::And(keys, All(~label_mask)));
}

}  // namespace ssl_net::cpu

#endif  // SSL_NET_KERNELS_CPU_SIMD_H_

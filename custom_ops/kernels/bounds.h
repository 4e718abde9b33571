// The box around points, and a scale at which float32 can square their distances.
// The CPU and CUDA kernels share it.
#ifndef SSL_NET_KERNELS_BOUNDS_H_
#define SSL_NET_KERNELS_BOUNDS_H_

#include "standard.h"

namespace ssl_net {

// Unlike fminf and fmaxf, these are single instructions on a CPU.
inline float Lesser(float a, float b) { return a < b ? a : b; }
inline float Greater(float a, float b) { return a > b ? a : b; }

// A power of two, so scaling is exact. It puts the largest coordinate near 2^60: no squared
// distance overflows, and only those 1e-37 times smaller underflow. NaN unless that is finite.
inline float ScaleFor(float largest) {
  return largest < INFINITY ? ldexpf(1, 60 - ilogbf(fmaxf(largest, 0x1p-64f))) : NAN;
}

struct Bounds {
  float low[3] = {INFINITY, INFINITY, INFINITY};
  float high[3] = {-INFINITY, -INFINITY, -INFINITY};
  bool finite = true;

  void Add(int axis, float value) {
    low[axis] = Lesser(value, low[axis]);
    high[axis] = Greater(value, high[axis]);
    finite &= fabsf(value) < INFINITY;
  }

  Bounds With(const Bounds& other) const {
    Bounds both;
    for (int axis = 0; axis < 3; ++axis) {
      both.low[axis] = Lesser(low[axis], other.low[axis]);
      both.high[axis] = Greater(high[axis], other.high[axis]);
    }
    both.finite = finite && other.finite;
    return both;
  }

  // The longest side.
  double Extent() const {
    double extent = 0;
    for (int axis = 0; axis < 3; ++axis) extent = fmax(extent, double{high[axis]} - low[axis]);
    return extent;
  }

  // NaN unless every coordinate is finite.
  float Scale() const {
    float largest = 0;
    for (int axis = 0; axis < 3; ++axis) largest = fmaxf(largest, fmaxf(-low[axis], high[axis]));
    return finite ? ScaleFor(largest) : NAN;
  }
};

// A distance in the input's units, from its square at `scale`.
inline float Unscaled(float squared, float scale, bool stays_squared) {
  const float shrink = 1 / scale;
  return stays_squared ? squared * shrink * shrink : sqrtf(squared) * shrink;
}

}  // namespace ssl_net

#endif  // SSL_NET_KERNELS_BOUNDS_H_

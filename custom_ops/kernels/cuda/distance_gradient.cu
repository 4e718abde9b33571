// Many points may pull on one partner. Their pulls are added as integers, whose sum does not
// depend on the order of the threads, so the gradient repeats bit for bit.
#include "device.h"

namespace ssl_net::gpu::gradient {

// Bits kept of the largest pull on a point. 2^24 pulls then fit in 63 bits.
constexpr int kFractionBits = 37;

// A 64-bit sum in halves, since shared memory adds only 32 bits in one instruction.
struct Sum {
  unsigned low, high;

  void Add(long long value) {
    const unsigned own_low = value, before = atomicAdd(&low, own_low);
    atomicAdd(&high, static_cast<unsigned>(value >> 32) + (before + own_low < before));
  }
  long long Value() const { return static_cast<unsigned long long>(high) << 32 | low; }
};

// The power of two that turns pulls into integers, from the bits of the largest.
inline int Shift(unsigned largest) { return kFractionBits - (static_cast<int>(largest >> 23) - 127); }

// A block a slice of b. It handles the points of a whose partners lie there.
extern "C" __global__ void __launch_bounds__(kThreads) PullPartners(Arguments call) {
  const unsigned slices = PiecesOf(call.m, kSlice);
  const int64_t pair = blockIdx.x / slices;
  const int n = call.n, m = call.m, first = blockIdx.x % slices * kSlice;
  const unsigned count = min(kSlice, m - first);
  const float *a = call.a + 3 * pair * n, *b = call.b + 3 * pair * m;
  const int32_t* partners = call.partners + pair * n;
  float* a_gradient = call.a_gradient + 3 * pair * n;
  const auto slope_of = [&](int i, int j, int axis) {
    return Slope(a[3 * i + axis] - b[3 * j + axis], call.distances[pair * n + i],
                 call.weights[pair * n + i], call.squared);
  };

  __shared__ unsigned largest[kSlice];
  __shared__ Sum sums[3 * kSlice];
  for (int k = threadIdx.x; k < 3 * kSlice; k += kThreads) sums[k] = {0, 0};
  for (int k = threadIdx.x; k < kSlice; k += kThreads) largest[k] = 0;
  __syncthreads();

  for (int i = threadIdx.x; i < n; i += kThreads) {
    const int j = partners[i];
    const unsigned place = static_cast<unsigned>(j) - first;
    const bool has_partner = j >= 0 && j < m;
    if (has_partner ? place >= count : first > 0) continue;
    unsigned bits = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const float slope = a_gradient[3 * i + axis] = has_partner ? slope_of(i, j, axis) : 0;
      bits = max(bits, __float_as_uint(fabsf(slope)));
    }
    if (bits) atomicMax(&largest[place], bits);
  }
  __syncthreads();

  const unsigned infinite = __float_as_uint(INFINITY);
  for (int i = threadIdx.x; i < n; i += kThreads) {
    const unsigned place = static_cast<unsigned>(partners[i]) - first;
    if (place >= count || largest[place] >= infinite) continue;
    for (int axis = 0; axis < 3; ++axis) {
      const float pull = ldexpf(-a_gradient[3 * i + axis], Shift(largest[place]));
      sums[3 * place + axis].Add(llrintf(pull));
    }
  }
  __syncthreads();

  for (int k = threadIdx.x; k < 3 * count; k += kThreads) {
    const unsigned bits = largest[k / 3];
    const float sum = ldexpf(static_cast<float>(sums[k].Value()), -Shift(bits));
    call.b_gradient[3 * (pair * m + first) + k] = bits < infinite ? sum : NAN;
  }
}

}  // namespace ssl_net::gpu::gradient

// Helpers for the CUDA kernels. NVRTC compiles every function here for the GPU, so none is marked.
#ifndef SSL_NET_KERNELS_CUDA_DEVICE_H_
#define SSL_NET_KERNELS_CUDA_DEVICE_H_

#include "arguments.h"

namespace ssl_net::gpu {

constexpr unsigned kWholeWarp = 0xffffffff;

inline int Lane() { return threadIdx.x % kWarpSize; }
inline int Warp() { return threadIdx.x / kWarpSize; }

// Row i of a cloud, scaled.
inline float4 Row(const float* points, int i, float scale = 1) {
  return {scale * points[3 * i], scale * points[3 * i + 1], scale * points[3 * i + 2], 0};
}

// It rounds as the CPU's does.
template <typename P, typename Q>
float SquaredDistance(const P& p, const Q& q) {
  const float x = p.x - q.x, y = p.y - q.y, z = p.z - q.z;
  return fmaf(z, z, fmaf(y, y, x * x));
}

// These two are one instruction each. The standard functions add several for subnormal numbers.
inline float PowerOfTwo(float power) {
#ifdef __CUDACC_RTC__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
  return power;
#else
  return exp2f(power);
#endif
}

// It is finite at 0.
inline float InverseRoot(float squared) {
  squared += 0x1p-126f;
#ifdef __CUDACC_RTC__
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(squared));
  return squared;
#else
  return 1 / sqrtf(squared);
#endif
}

// Combines a value from each of a warp's threads, and gives all the result.
template <typename T, typename Combine>
T OverWarp(T value, Combine combine) {
  for (int step = kWarpSize / 2; step; step /= 2) {
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, step));
  }
  return value;
}

// The bits of floats that are not negative are ordered as the floats are, with NaN last.
inline unsigned WarpMin(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kWholeWarp, value);
#else
  return OverWarp(value, [](unsigned a, unsigned b) { return min(a, b); });
#endif
}

// Combines a value from each of a block's threads, in a fixed order, and gives all the result.
template <typename T, typename Combine>
T OverBlock(T value, Combine combine) {
  __shared__ T of_warps[kWarpSize];
  value = OverWarp(value, combine);
  if (Lane() == 0) of_warps[Warp()] = value;
  __syncthreads();
  value = of_warps[0];
  for (int warp = 1; warp < blockDim.x / kWarpSize; ++warp) value = combine(value, of_warps[warp]);
  __syncthreads();
  return value;
}

inline double BlockSum(double value) {
  return OverBlock(value, [](double a, double b) { return a + b; });
}

inline float BlockMin(float value) {
  return OverBlock(value, [](float a, float b) { return fminf(a, b); });
}

}  // namespace ssl_net::gpu

#endif  // SSL_NET_KERNELS_CUDA_DEVICE_H_

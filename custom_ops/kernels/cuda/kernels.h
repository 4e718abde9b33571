// The CUDA kernels, and what they share. signatures.cc says what each computes.
#ifndef SSL_NET_KERNELS_CUDA_KERNELS_H_
#define SSL_NET_KERNELS_CUDA_KERNELS_H_

#include <cuda_runtime.h>

#include <algorithm>
#include <cub/block/block_reduce.cuh>

#include "../bounds.h"
#include "../call.h"

namespace ssl_net::gpu {

void NearestNeighbors(const Call& call, void* scratch, cudaStream_t stream);
void Match(const Call& call, void* scratch, cudaStream_t stream);
void DistanceGradient(const Call& call, void* scratch, cudaStream_t stream);
void ApproxMatch(const Call& call, void* scratch, cudaStream_t stream);

constexpr int kWarpSize = 32;
constexpr unsigned kWholeWarp = 0xffffffff;

inline void Check(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status) +
                           "; run `ssl-net doctor`");
}

template <typename... Parameters, typename... Arguments>
void Launch(void (*kernel)(Parameters...), int64_t blocks, int threads, cudaStream_t stream,
            Arguments... arguments) {
  if (blocks > INT32_MAX) throw std::invalid_argument("the batch is too large for one GPU call");
  kernel<<<blocks, threads, 0, stream>>>(arguments...);
  Check(cudaGetLastError());
}

SSL_NET_SHARED int64_t PiecesOf(int64_t count, int size) { return (count + size - 1) / size; }

// Row i of a cloud, scaled, with nothing in w.
__device__ inline float4 Row(const float* points, int i, float scale = 1) {
  return {scale * points[3 * i], scale * points[3 * i + 1], scale * points[3 * i + 2], 0};
}

// Rounds as the CPU's does.
__device__ inline float SquaredDistance(float4 p, float4 q) {
  const float x = p.x - q.x, y = p.y - q.y, z = p.z - q.z;
  return fmaf(z, z, fmaf(y, y, x * x));
}

// Combines a value from each of a block's threads, in a fixed order, and gives all the result.
template <int kThreads, typename T, typename Combine>
__device__ T OverBlock(T value, Combine combine) {
  using Reduce = cub::BlockReduce<T, kThreads>;
  __shared__ typename Reduce::TempStorage storage;
  __shared__ cub::Uninitialized<T> result;
  const T total = Reduce(storage).Reduce(value, combine);
  if (threadIdx.x == 0) result.Alias() = total;
  __syncthreads();
  value = result.Alias();
  __syncthreads();
  return value;
}

template <int kThreads>
__device__ double BlockSum(double value) {
  return OverBlock<kThreads>(value, [](double a, double b) { return a + b; });
}

template <int kThreads>
__device__ Bounds BlockBounds(const float* points, int n) {
  Bounds bounds;
  for (int i = threadIdx.x; i < n; i += kThreads) {
    for (int axis = 0; axis < 3; ++axis) bounds.Add(axis, points[3 * i + axis]);
  }
  return OverBlock<kThreads>(bounds, [](const Bounds& a, const Bounds& b) { return a.With(b); });
}

}  // namespace ssl_net::gpu

#endif  // SSL_NET_KERNELS_CUDA_KERNELS_H_

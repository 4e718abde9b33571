// Many points may pull on one partner. Their pulls are added as integers, whose sum does not
// depend on the order of the threads, so the gradient repeats bit for bit.
#include "../formulas.h"
#include "kernels.h"

namespace ssl_net::gpu {
namespace {

constexpr int kThreads = 1024;
// Of the largest pull. 2^24 of them then fit in 63 bits.
constexpr int kFractionBits = 37;

// A block a pair.
__global__ void __launch_bounds__(kThreads)
    Pull(const float* a, const float* b, const float* distances, const int32_t* partners,
         const float* weights, float* a_gradient, float* b_gradient, unsigned long long* sums,
         int64_t n, int64_t m, bool squared) {
  const int64_t pair = blockIdx.x;
  a += 3 * pair * n, a_gradient += 3 * pair * n;
  b += 3 * pair * m, b_gradient += 3 * pair * m, sums += 3 * pair * m;
  distances += pair * n, partners += pair * n, weights += pair * n;

  for (int k = threadIdx.x; k < 3 * m; k += kThreads) sums[k] = 0;
  float largest = 0;
  for (int k = threadIdx.x; k < 3 * n; k += kThreads) {
    const int i = k / 3, j = partners[i];
    const float slope =
        j < 0 || j >= m ? 0 : Slope(a[k] - b[3 * j + k % 3], distances[i], weights[i], squared);
    a_gradient[k] = slope;
    largest = isnan(slope) ? INFINITY : Greater(largest, fabsf(slope));
  }
  largest = OverBlock<kThreads>(largest, [](float x, float y) { return Greater(x, y); });

  const bool has_sum = largest > 0 && largest < INFINITY;
  const double units = has_sum ? ldexp(1.0, kFractionBits - ilogbf(largest)) : 1;
  for (int k = threadIdx.x; has_sum && k < 3 * n; k += kThreads) {
    if (a_gradient[k] == 0) continue;
    const long long pull = llrint(-units * a_gradient[k]);
    atomicAdd(sums + 3 * partners[k / 3] + k % 3, static_cast<unsigned long long>(pull));
  }
  __syncthreads();
  for (int k = threadIdx.x; k < 3 * m; k += kThreads) {
    b_gradient[k] = largest < INFINITY ? static_cast<long long>(sums[k]) * (1 / units) : NAN;
  }
}

}  // namespace

void DistanceGradient(const Call& call, void* scratch, cudaStream_t stream) {
  Launch(Pull, call.sizes.batch, kThreads, stream, call.Floats("a"), call.Floats("b"),
         call.Floats("distances"), call.Ints("partners"), call.Floats("weights"),
         call.Floats("a_gradient"), call.Floats("b_gradient"),
         static_cast<unsigned long long*>(scratch), call.sizes.n, call.sizes.m,
         call.settings.squared);
}

}  // namespace ssl_net::gpu

// Approximate matching with no n x m array. In each step, every point of one cloud sums something
// over the other cloud. formulas.h has the steps for a single point.
#include "device.h"

namespace ssl_net::gpu::transport {

using approx::kRounds;

constexpr int kWarps = kThreads / kWarpSize;
constexpr int kPointsOfThread = kPointsOfBlock / kWarpSize;
constexpr int kTile = 256;

inline float Affinity(float squared, int round) {
  return PowerOfTwo(squared * (-1.44269504f * approx::Sharpness(round)));
}

// The affinity in the round before, which is four times as sharp.
inline float Sharper(float affinity) { return affinity * affinity * (affinity * affinity); }

// A block updates a piece of its own cloud. Every warp holds all of that piece, and sums over its
// share of the other cloud. `add(own, other, sums)` adds one term, and `finish(index, sums)` gets
// a point's totals.
template <int kSums, typename Add, typename Finish>
__forceinline__ void SumOverOther(const Arguments& call, Add add, Finish finish) {
  const int n = call.own.size, m = call.other.size;
  const unsigned pieces = PiecesOf(n, kPointsOfBlock);
  const int64_t pair = blockIdx.x / pieces;
  const int first = blockIdx.x % pieces * kPointsOfBlock;
  Point own[kPointsOfThread];
  float sums[kPointsOfThread][kSums] = {};
#pragma unroll
  for (int k = 0; k < kPointsOfThread; ++k) {
    own[k] = call.own.points[pair * n + min(first + k * kWarpSize + Lane(), n - 1)];
  }

  constexpr int kQuarters = sizeof(Point) / sizeof(float4);
  __shared__ union {
    Point points[kTile];
    float4 quarters[kTile * kQuarters];
  } tile;
  for (int start = 0; start < m; start += kTile) {
    const int count = min(kTile, m - start);
    const float4* source = reinterpret_cast<const float4*>(call.other.points + pair * m + start);
    for (int k = threadIdx.x; k < count * kQuarters; k += kThreads) tile.quarters[k] = source[k];
    __syncthreads();
#pragma unroll 4
    for (int j = Warp(); j < count; j += kWarps) {
#pragma unroll
      for (int k = 0; k < kPointsOfThread; ++k) add(own[k], tile.points[j], sums[k]);
    }
    __syncthreads();
  }

  __shared__ float shares[kWarps][kSums][kPointsOfBlock];
#pragma unroll
  for (int k = 0; k < kPointsOfThread; ++k) {
    for (int s = 0; s < kSums; ++s) shares[Warp()][s][k * kWarpSize + Lane()] = sums[k][s];
  }
  __syncthreads();
  if (threadIdx.x >= min(kPointsOfBlock, n - first)) return;
  float totals[kSums] = {};
  for (int warp = 0; warp < kWarps; ++warp) {
    for (int s = 0; s < kSums; ++s) totals[s] += shares[warp][s][threadIdx.x];
  }
  finish(pair * n + first + threadIdx.x, totals);
}

// A block for each kThreads points of a cloud.
extern "C" __global__ void __launch_bounds__(kThreads) StartTransport(Arguments call) {
  const int n = call.own.size;
  const unsigned pieces = PiecesOf(n, kThreads);
  const int64_t pair = blockIdx.x / pieces;
  const int i = blockIdx.x % pieces * kThreads + threadIdx.x;
  if (i >= n) return;
  const float4 row = Row(call.own.coordinates + 3 * pair * n, i);
  const float mass = max(n, call.other.size);
  call.own.points[pair * n + i] = {row.x, row.y, row.z, mass / n};
}

// Settles what each point of a sent in the round before, and makes its new offer.
template <bool kIsLast>
__forceinline__ void Send(const Arguments& call) {
  // Before the first round, all factors are 0.
  const int round = call.round, before = max(round - 1, 0);
  const auto add = [&](const Point& own, const Point& other, float* sums) {
    const float affinity = Affinity(SquaredDistance(own, other), kIsLast ? before : round);
    sums[0] += (kIsLast ? affinity : Sharper(affinity)) * other.factors[before];
    sums[1] += (kIsLast ? 1 : affinity) * other.remaining;
  };
  SumOverOther<2>(call, add, [&](int64_t index, const float* sums) {
    Point& point = call.own.points[index];
    point.remaining = Greater(0, point.remaining - point.factors[before] * sums[0]);
    point.factors[round] = approx::Offer(point.remaining, sums[1]);
  });
}

extern "C" __global__ void __launch_bounds__(kThreads, 4) SendMass(Arguments call) {
  Send<false>(call);
}

// The last round has no sharpness, so the affinity before it does not follow from its own.
extern "C" __global__ void __launch_bounds__(kThreads, 4) SendLastMass(Arguments call) {
  Send<true>(call);
}

extern "C" __global__ void __launch_bounds__(kThreads, 4) ReceiveMass(Arguments call) {
  const auto add = [&](const Point& own, const Point& other, float* sums) {
    sums[0] += Affinity(SquaredDistance(own, other), call.round) * other.factors[call.round];
  };
  SumOverOther<1>(call, add, [&](int64_t index, const float* sums) {
    Point& point = call.own.points[index];
    point.factors[call.round] = approx::Accept(sums[0], point.remaining);
  });
}

// Each point's gradient, and its share of the cost.
extern "C" __global__ void __launch_bounds__(kThreads, 2) TotalMass(Arguments call) {
  const auto add = [](const Point& own, const Point& other, float* sums) {
    const float squared = SquaredDistance(own, other);
    float sent = own.factors[kRounds - 1] * other.factors[kRounds - 1], affinity = 0;
#pragma unroll
    for (int round = kRounds - 2; round >= 0; --round) {
      // Each sharpening makes the error four times as large, so every other one starts afresh.
      affinity = round % 2 ? Sharper(affinity) : Affinity(squared, round);
      sent += own.factors[round] * affinity * other.factors[round];
    }
    const float pull = sent * InverseRoot(squared);
    sums[0] += pull * (own.x - other.x);
    sums[1] += pull * (own.y - other.y);
    sums[2] += pull * (own.z - other.z);
    sums[3] += pull * squared;
  };
  SumOverOther<4>(call, add, [&](int64_t index, const float* sums) {
    const float mass = max(call.own.size, call.other.size);
    for (int axis = 0; axis < 3; ++axis) call.own.gradient[3 * index + axis] = sums[axis] / mass;
    call.own.points[index].cost = sums[3] / mass;
  });
}

inline void Spoil(const Side& side, int64_t pair) {
  float* gradient = side.gradient + 3 * pair * side.size;
  for (int k = threadIdx.x; k < 3 * side.size; k += kThreads) gradient[k] = NAN;
}

// A block a pair.
extern "C" __global__ void __launch_bounds__(kThreads) AddUpCost(Arguments call) {
  const int64_t pair = blockIdx.x, n = call.own.size;
  double cost = 0;
  for (int i = threadIdx.x; i < n; i += kThreads) cost += call.own.points[pair * n + i].cost;
  cost = BlockSum(cost);
  if (threadIdx.x == 0) call.cost[pair] = isfinite(cost) ? cost : NAN;
  if (!isfinite(cost)) Spoil(call.own, pair), Spoil(call.other, pair);
}

}  // namespace ssl_net::gpu::transport

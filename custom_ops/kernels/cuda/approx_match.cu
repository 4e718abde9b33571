// Approximate matching with no n x m array. In each step, a thread sums over the other cloud for one
// point. formulas.h has the steps for a single point.
#include "../formulas.h"
#include "kernels.h"

namespace ssl_net::gpu {
namespace {

using approx::kRounds;

constexpr int kThreads = 128;

struct State {
  float factors[kRounds];  // u in a, and v in b.
  float remaining;         // Supply in a, and capacity in b.
  float cost;
};

struct Side {
  const float* points;
  float* gradient;
  State* states;
  int size;

  __device__ Side Of(int64_t pair) const {
    return {points + 3 * pair * size, gradient + 3 * pair * size, states + pair * size, size};
  }
};

__device__ float Affinity(float squared, int round) {
  return __expf(-approx::Sharpness(round) * squared);
}

struct Start {
  __device__ void operator()(const Side& own, const Side& other, int i) const {
    own.states[i].remaining = static_cast<float>(max(own.size, other.size)) / own.size;
  }
};

// Settles what a point of a sent in the round before, and makes its new offer.
struct Send {
  int round;

  __device__ void operator()(const Side& a, const Side& b, int k) const {
    const float4 point = Row(a.points, k);
    float taken = 0, reachable = 0;
    for (int l = 0; l < b.size; ++l) {
      const float squared = SquaredDistance(point, Row(b.points, l));
      if (round > 0) taken += Affinity(squared, round - 1) * b.states[l].factors[round - 1];
      reachable += Affinity(squared, round) * b.states[l].remaining;
    }
    State& state = a.states[k];
    if (round > 0) state.remaining = Greater(0, state.remaining - state.factors[round - 1] * taken);
    state.factors[round] = approx::Offer(state.remaining, reachable);
  }
};

struct Receive {
  int round;

  __device__ void operator()(const Side& b, const Side& a, int l) const {
    const float4 point = Row(b.points, l);
    float offered = 0;
    for (int k = 0; k < a.size; ++k) {
      const float squared = SquaredDistance(point, Row(a.points, k));
      offered += Affinity(squared, round) * a.states[k].factors[round];
    }
    b.states[l].factors[round] = approx::Accept(offered, b.states[l].remaining);
  }
};

// A point's share of the cost, and its gradient.
struct Total {
  __device__ void operator()(const Side& own, const Side& other, int i) const {
    const float4 point = Row(own.points, i);
    const State state = own.states[i];
    float cost = 0, slopes[3] = {};
    for (int j = 0; j < other.size; ++j) {
      const float squared = SquaredDistance(point, Row(other.points, j));
      float sent = 0;
#pragma unroll
      for (int round = 0; round < kRounds; ++round) {
        sent += state.factors[round] * Affinity(squared, round) * other.states[j].factors[round];
      }
      const float distance = sqrtf(squared), pull = distance == 0 ? 0 : sent / distance;
      cost += sent * distance;
      for (int axis = 0; axis < 3; ++axis) {
        slopes[axis] += pull * (own.points[3 * i + axis] - other.points[3 * j + axis]);
      }
    }
    const float mass = max(own.size, other.size);
    own.states[i].cost = cost / mass;
    for (int axis = 0; axis < 3; ++axis) own.gradient[3 * i + axis] = slopes[axis] / mass;
  }
};

template <typename Step>
__global__ void EachPoint(Side own, Side other, Step step) {
  const int64_t pieces = PiecesOf(own.size, kThreads), pair = blockIdx.x / pieces;
  const int i = blockIdx.x % pieces * kThreads + threadIdx.x;
  if (i < own.size) step(own.Of(pair), other.Of(pair), i);
}

// A block a pair.
__global__ void AddUp(Side all_a, Side all_b, float* costs) {
  const Side a = all_a.Of(blockIdx.x), b = all_b.Of(blockIdx.x);
  double cost = 0;
  for (int k = threadIdx.x; k < a.size; k += kThreads) cost += a.states[k].cost;
  cost = BlockSum<kThreads>(cost);
  if (threadIdx.x == 0) costs[blockIdx.x] = isfinite(cost) ? cost : NAN;
  if (isfinite(cost)) return;
  for (int k = threadIdx.x; k < 3 * a.size; k += kThreads) a.gradient[k] = NAN;
  for (int k = threadIdx.x; k < 3 * b.size; k += kThreads) b.gradient[k] = NAN;
}

}  // namespace

void ApproxMatch(const Call& call, void* scratch, cudaStream_t stream) {
  const int64_t batch = call.sizes.batch;
  const int n = call.sizes.n, m = call.sizes.m;
  const Side a = {call.Floats("a"), call.Floats("a_gradient"), static_cast<State*>(scratch), n};
  const Side b = {call.Floats("b"), call.Floats("b_gradient"), a.states + batch * n, m};
  const auto run = [&](auto step, const Side& own, const Side& other) {
    const int64_t blocks = batch * PiecesOf(own.size, kThreads);
    Launch(EachPoint<decltype(step)>, blocks, kThreads, stream, own, other, step);
  };
  run(Start(), a, b);
  run(Start(), b, a);
  for (int round = 0; round < kRounds; ++round) {
    run(Send{round}, a, b);
    run(Receive{round}, b, a);
  }
  run(Total(), a, b);
  run(Total(), b, a);
  Launch(AddUp, batch, kThreads, stream, a, b, call.Floats("cost"));
}

}  // namespace ssl_net::gpu

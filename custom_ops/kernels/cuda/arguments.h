// What launchers.cc and the CUDA kernels agree on: each kernel's one argument, and the size of its
// blocks. signatures.cc says what the inputs and outputs mean.
#ifndef SSL_NET_KERNELS_CUDA_ARGUMENTS_H_
#define SSL_NET_KERNELS_CUDA_ARGUMENTS_H_

#include "../formulas.h"

namespace ssl_net::gpu {

constexpr int kWarpSize = 32;

constexpr int PiecesOf(int count, int size) { return (count + size - 1) / size; }

namespace neighbors {

// A search records only the run of this many points that holds the nearest one.
constexpr int kRun = 8;
constexpr int kThreads = 128;
// In a tile of distances, each thread holds one run of a, and all share a piece of b.
constexpr int kTileRows = kThreads * kRun;
constexpr int kTileColumns = 256;

// A squared distance's bits, then a run's first point. The least is the nearest, then the first.
using Record = unsigned long long;

struct Side {
  const float* points;
  const int32_t* lengths;
  float* distances;
  int32_t* partners;
  Record* records;
  int size;
};

struct Arguments {
  Side a, b;
  unsigned* largest;  // (B, parts): the bits of the largest coordinate in each part of a pair.
  float* scales;      // (B,)
  int parts;          // At most kWarpSize.
  bool squared;
};

}  // namespace neighbors

namespace gradient {

constexpr int kThreads = 1024;
constexpr int kSlice = 512;  // The points of b that a block sums the pulls on.

struct Arguments {
  const float *a, *b, *distances;
  const int32_t* partners;
  const float* weights;
  float *a_gradient, *b_gradient;
  int n, m;
  bool squared;
};

}  // namespace gradient

namespace auction {

constexpr int kWarps = 16;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kMostSharedGoods = 2048;

// What a bidder remembers of its last look at all the goods.
struct alignas(16) Bidder {
  float x, y, z;
  float floor;                    // No good outside the shortlist can be offered for less.
  unsigned shortlist[kWarpSize];  // Two goods for each lane, of 16 bits each.
};

struct alignas(16) Good {
  float x, y, z, price;
};

struct Arguments {
  const float *a, *b;
  float* distances;
  int32_t* partners;
  float *bound, *prices;
  // Working memory, each (B, n). Goods and owners stay in shared memory where they fit.
  Bidder* bidders;
  Good* goods;
  int32_t* owners;
  float* lowest_offers;
  int n;
  float tolerance;
};

}  // namespace auction

namespace transport {

constexpr int kThreads = 256;
constexpr int kPointsOfBlock = 128;

struct alignas(16) Point {
  float x, y, z;
  float remaining;                 // Supply in a, and capacity in b.
  float factors[approx::kRounds];  // u in a, and v in b.
  float cost, unused;
};

struct Side {
  const float* coordinates;
  float* gradient;
  Point* points;
  int size;
};

// A kernel updates its `own` side from the `other`.
struct Arguments {
  Side own, other;
  float* cost;
  int round;
};

}  // namespace transport
}  // namespace ssl_net::gpu

#endif  // SSL_NET_KERNELS_CUDA_ARGUMENTS_H_

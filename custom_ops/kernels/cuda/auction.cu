// The best one-to-one matching, a block a pair. auction_rules.h explains the method.
//
// In each round, every warp makes one waiting bidder's bid. Where two bid for one good, the earlier
// in the queue wins, so the result does not depend on timing.
#include "../auction_rules.h"
#include "kernels.h"

namespace ssl_net::gpu {
namespace {

constexpr int kWarps = 16;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kMostSharedGoods = 2048;
constexpr int kNobody = -1;

struct Offers {
  int good;  // Of the lowest.
  float lowest, runner_up;

  __device__ void Merge(const Offers& other) {
    const bool loses = other.lowest < lowest || (other.lowest == lowest && other.good < good);
    runner_up = fminf(fminf(runner_up, other.runner_up), fmaxf(lowest, other.lowest));
    good = loses ? other.good : good;
    lowest = fminf(lowest, other.lowest);
  }
};

struct Bid {
  int bidder, good;
  float price;
};

// Every thread of the block holds the same copy, and calls each method together.
struct Auction {
  const float* bidders;
  float4* goods;  // With the price in w.
  int* owners;
  uint16_t* queue;
  float* lowest_offers;
  int n;
  AuctionRules rules;

  // A warp together.
  __device__ Offers OffersTo(int bidder) const {
    const float4 point = Row(bidders, bidder, rules.scale);
    Offers offers = {n, INFINITY, INFINITY};
#pragma unroll 4
    for (int j = threadIdx.x % kWarpSize; j < n; j += kWarpSize) {
      const float4 good = goods[j];
      const float offer = sqrtf(SquaredDistance(good, point)) + good.w;
      offers.good = offer < offers.lowest ? j : offers.good;
      offers.runner_up = fminf(offers.runner_up, fmaxf(offer, offers.lowest));
      offers.lowest = fminf(offers.lowest, offer);
    }
    for (int step = kWarpSize / 2; step; step /= 2) {
      offers.Merge({__shfl_xor_sync(kWholeWarp, offers.good, step),
                    __shfl_xor_sync(kWholeWarp, offers.lowest, step),
                    __shfl_xor_sync(kWholeWarp, offers.runner_up, step)});
    }
    return offers;
  }

  __device__ void Deflate() {
    float lowest = INFINITY;
    for (int j = threadIdx.x; j < n; j += kThreads) lowest = fminf(lowest, goods[j].w);
    lowest = OverBlock<kThreads>(lowest, [](float a, float b) { return fminf(a, b); });
    if (!rules.IsInflated(lowest)) return;
    for (int j = threadIdx.x; j < n; j += kThreads) goods[j].w -= lowest;
  }

  // The first warp together. Queues those left without a good from `end` on, and counts them.
  __device__ int Settle(const Bid* bids, int turns, int end) {
    const int lane = threadIdx.x;
    int left = kNobody;
    if (lane < turns) {
      const Bid bid = bids[lane];
      bool wins = true;
      for (int earlier = 0; earlier < lane; ++earlier) wins &= bids[earlier].good != bid.good;
      left = wins ? owners[bid.good] : bid.bidder;
      if (wins) owners[bid.good] = bid.bidder, goods[bid.good].w = bid.price;
    }
    const unsigned queued = __ballot_sync(kWholeWarp, left != kNobody);
    if (left != kNobody) queue[(end + __popc(queued & ((1u << lane) - 1))) % n] = left;
    return __popc(queued);
  }

  __device__ void MatchEveryone() {
    __shared__ Bid bids[kWarps];
    __shared__ int outbid;
    for (int j = threadIdx.x; j < n; j += kThreads) owners[j] = kNobody, queue[j] = j;
    __syncthreads();
    const int warp = threadIdx.x / kWarpSize;
    for (int head = 0, waiting = n; waiting > 0;) {
      const int turns = min(waiting, kWarps);
      if (warp < turns) {
        const int bidder = queue[(head + warp) % n];
        const auto [good, lowest, runner_up] = OffersTo(bidder);
        if (threadIdx.x % kWarpSize == 0) {
          bids[warp] = {bidder, good, rules.NewPrice(goods[good].w, lowest, runner_up)};
        }
      }
      __syncthreads();
      if (warp == 0) {
        const int queued = Settle(bids, turns, head + waiting);
        if (threadIdx.x == 0) outbid = queued;
      }
      __syncthreads();
      head = (head + turns) % n;
      waiting += outbid - turns;
    }
  }

  // From a good to its owner.
  __device__ double Distance(int good) const {
    const float4 p = goods[good], q = Row(bidders, owners[good], rules.scale);
    const double x = double{p.x} - q.x, y = double{p.y} - q.y, z = double{p.z} - q.z;
    return sqrt(x * x + y * y + z * z);
  }

  __device__ double Cost() const {
    double sum = 0;
    for (int j = threadIdx.x; j < n; j += kThreads) sum += Distance(j);
    return BlockSum<kThreads>(sum) / n;
  }

  __device__ double Bound() {
    double offers = 0, prices = 0;
    for (int i = threadIdx.x / kWarpSize; i < n; i += kWarps) {
      const float lowest = OffersTo(i).lowest;
      if (threadIdx.x % kWarpSize == 0) offers += lowest_offers[i] = lowest, prices += goods[i].w;
    }
    offers = BlockSum<kThreads>(offers);
    return AuctionRules::Bound(offers / n, BlockSum<kThreads>(prices) / n);
  }

  // Returns the bound.
  __device__ double Run() {
    for (;;) {
      Deflate();
      MatchEveryone();
      const double cost = Cost();
      if (rules.MayEnd(cost)) {
        const double bound = Bound();
        if (rules.Ends(cost, bound)) return bound;
      }
      rules.NextPhase(cost);
    }
  }
};

__global__ void __launch_bounds__(kThreads, 2)
    MatchPair(const float* a, const float* b, float* distances, int32_t* partners, float* bounds,
              float* prices, float4* scratch, int n, float tolerance) {
  const int64_t pair = blockIdx.x;
  a += 3 * pair * n, b += 3 * pair * n;
  distances += pair * n, partners += pair * n, prices += pair * n;
  const Bounds of_a = BlockBounds<kThreads>(a, n), of_b = BlockBounds<kThreads>(b, n);
  const AuctionRules rules(of_a, of_b, tolerance);
  if (isnan(rules.scale)) {
    for (int i = threadIdx.x; i < n; i += kThreads) distances[i] = prices[i] = NAN, partners[i] = i;
    if (threadIdx.x == 0) bounds[pair] = NAN;
    return;
  }

  __shared__ float4 shared_goods[kMostSharedGoods];
  __shared__ int shared_owners[kMostSharedGoods];
  __shared__ uint16_t shared_queue[kMostSharedGoods];
  float4* goods = scratch + 2 * pair * n;
  int* numbers = reinterpret_cast<int*>(goods + n);
  const bool fits = n <= kMostSharedGoods;
  Auction auction = {rules.a_bids ? a : b,
                     fits ? shared_goods : goods,
                     fits ? shared_owners : numbers,
                     fits ? shared_queue : reinterpret_cast<uint16_t*>(numbers + n),
                     reinterpret_cast<float*>(numbers + 2 * n),
                     n,
                     rules};
  for (int j = threadIdx.x; j < n; j += kThreads) {
    auction.goods[j] = Row(rules.a_bids ? b : a, j, rules.scale);
  }

  const double bound = auction.Run();
  if (threadIdx.x == 0) bounds[pair] = rules.Reported(bound);
  for (int good = threadIdx.x; good < n; good += kThreads) {
    const int bidder = auction.owners[good];
    const int in_a = rules.a_bids ? bidder : good, in_b = rules.a_bids ? good : bidder;
    distances[in_a] = auction.Distance(good) / rules.scale;
    partners[in_a] = in_b;
    prices[in_b] = rules.PriceInB(auction.goods[good].w, auction.lowest_offers[bidder]);
  }
}

}  // namespace

void Match(const Call& call, void* scratch, cudaStream_t stream) {
  Launch(MatchPair, call.sizes.batch, kThreads, stream, call.Floats("a"), call.Floats("b"),
         call.Floats("distances"), call.Ints("partners"), call.Floats("bound"),
         call.Floats("prices"), static_cast<float4*>(scratch), call.sizes.n,
         call.settings.tolerance);
}

}  // namespace ssl_net::gpu

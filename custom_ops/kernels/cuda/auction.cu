// The best one-to-one matching, a block a pair. auction_rules.h explains the method.
//
// Each warp acts for one bidder without a good. In a round, all warps bid at once. Where two bid for
// one good, the earlier warp wins, so the result does not depend on timing. A warp goes on with
// whoever it left without a good, or else with the next bidder who has not yet had a turn.
#include "../auction_rules.h"
#include "device.h"

namespace ssl_net::gpu::auction {

constexpr int kNobody = -1;
// A lane without two goods lists this one. Clouds that do have it give every lane two.
constexpr unsigned kNoGood = 0xffff;

struct Offers {
  int good;  // Of the lowest.
  float lowest, runner_up;
};

// It rounds as sqrtf does, without the branch that would keep a loop from overlapping its turns.
inline float Root(float squared) {
  const float inverse = InverseRoot(squared), root = squared * inverse;
  return fmaf(fmaf(-root, root, squared), 0.5f * inverse, root);
}

inline float LeastInWarp(float value) { return __uint_as_float(WarpMin(__float_as_uint(value))); }

inline Bounds BlockBounds(const float* points, int n) {
  Bounds bounds;
  for (int i = threadIdx.x; i < n; i += kThreads) {
    for (int axis = 0; axis < 3; ++axis) bounds.Add(axis, points[3 * i + axis]);
  }
  for (int axis = 0; axis < 3; ++axis) {
    bounds.low[axis] = BlockMin(bounds.low[axis]);
    bounds.high[axis] = -BlockMin(-bounds.high[axis]);
  }
  bounds.finite = BlockMin(bounds.finite);
  return bounds;
}

// Every thread of the block holds the same copy, and calls each method together.
struct Auction {
  Bidder* bidders;
  Good* goods;
  int32_t* owners;
  float* lowest_offers;
  int n;
  AuctionRules rules;

  __forceinline__ float Offer(float4 point, int j) const {
    const Good good = goods[j];
    return Root(SquaredDistance(good, point)) + good.price;
  }

  // A warp together. Each lane looks at every 32nd good, and puts its two best on the shortlist.
  __forceinline__ Offers Rescan(Bidder& bidder, float4 point) const {
    float first = INFINITY, second = INFINITY, third = INFINITY;
    unsigned best = kNoGood, next = kNoGood;
#pragma unroll 8
    for (int j = Lane(); j < n; j += kWarpSize) {
      const float offer = Offer(point, j);
      next = offer < first ? best : offer < second ? j : next;
      best = offer < first ? j : best;
      third = fminf(third, fmaxf(offer, second));
      second = fminf(second, fmaxf(offer, first));
      first = fminf(first, offer);
    }
    const float floor = LeastInWarp(third);
    bidder.shortlist[Lane()] = best | next << 16;
    if (Lane() == 0) bidder.floor = floor;
    return BestInWarp({static_cast<int>(best), first, second});
  }

  static Offers BestInWarp(const Offers& own) {
    const float lowest = LeastInWarp(own.lowest);
    const int winner = __ffs(__ballot_sync(kWholeWarp, own.lowest == lowest)) - 1;
    return {__shfl_sync(kWholeWarp, own.good, winner), lowest,
            LeastInWarp(Lane() == winner ? own.runner_up : own.lowest)};
  }

  // A warp together. Prices only rise, so the shortlist serves until its best passes the floor.
  __forceinline__ Offers OffersTo(int index) const {
    Bidder& bidder = bidders[index];
    const float4 point = {bidder.x, bidder.y, bidder.z, bidder.floor};
    const int i = bidder.shortlist[Lane()] & kNoGood, j = bidder.shortlist[Lane()] >> 16;
    const float for_i = Offer(point, min(i, n - 1)), for_j = Offer(point, min(j, n - 1));
    const float x = i < n ? for_i : INFINITY, y = j < n ? for_j : INFINITY;
    const Offers listed = BestInWarp({y < x ? j : i, fminf(x, y), fmaxf(x, y)});
    if (listed.lowest > point.w) return Rescan(bidder, point);
    return {listed.good, listed.lowest, fminf(listed.runner_up, point.w)};
  }

  struct Bid {
    int good, owner;
    float price;
  };

  __forceinline__ Bid BidOf(int bidder) const {
    const auto [good, lowest, runner_up] = OffersTo(bidder);
    return {good, owners[good], rules.NewPrice(goods[good].price, lowest, runner_up)};
  }

  // Returns who is left without a good.
  __forceinline__ int Award(const Bid& bid, int bidder) {
    if (Lane() == 0) owners[bid.good] = bidder, goods[bid.good].price = bid.price;
    return bid.owner;
  }

  __forceinline__ void MatchEveryone() {
    __shared__ int wanted[kWarps], is_idle[kWarps];
    for (int j = threadIdx.x; j < n; j += kThreads) owners[j] = kNobody;
    __syncthreads();
    const int warp = Warp(), lane = Lane();
    int bidder = warp < n ? warp : kNobody, started = min(n, kWarps);
    for (int bidding = started; bidding > 1;) {
      const Bid bid = bidder == kNobody ? Bid{kNobody} : BidOf(bidder);
      if (lane == 0) wanted[warp] = bid.good;
      __syncthreads();
      const bool loses = __ballot_sync(kWholeWarp, lane < warp && wanted[lane] == bid.good);
      if (bidder != kNobody && !loses) bidder = Award(bid, bidder);
      if (lane == 0) is_idle[warp] = bidder == kNobody;
      __syncthreads();
      const unsigned idle = __ballot_sync(kWholeWarp, lane < kWarps && is_idle[lane]);
      const int newcomers = min(__popc(idle), n - started), turn = __popc(idle & ((1 << warp) - 1));
      if (bidder == kNobody && turn < newcomers) bidder = started + turn;
      started += newcomers;
      bidding = kWarps - __popc(idle) + newcomers;
    }
    // Half of all rounds have one bidder left, who need not wait for the other warps.
    while (bidder != kNobody) {
      const Bid bid = BidOf(bidder);
      __syncwarp();
      bidder = Award(bid, bidder);
      __syncwarp();
    }
    __syncthreads();
  }

  __forceinline__ void Deflate() {
    float lowest = INFINITY;
    for (int j = threadIdx.x; j < n; j += kThreads) lowest = fminf(lowest, goods[j].price);
    lowest = BlockMin(lowest);
    if (!rules.IsInflated(lowest)) return;
    for (int j = threadIdx.x; j < n; j += kThreads) goods[j].price -= lowest, bidders[j].floor = -1;
  }

  // From a good to its owner.
  __forceinline__ double Distance(int good) const {
    const Good& p = goods[good];
    const Bidder& q = bidders[owners[good]];
    const double x = double{p.x} - q.x, y = double{p.y} - q.y, z = double{p.z} - q.z;
    return sqrt(x * x + y * y + z * z);
  }

  __forceinline__ double Cost() const {
    double sum = 0;
    for (int j = threadIdx.x; j < n; j += kThreads) sum += Distance(j);
    return BlockSum(sum) / n;
  }

  __forceinline__ double Bound() {
    double offers = 0, prices = 0;
    for (int i = Warp(); i < n; i += kWarps) {
      const float lowest = OffersTo(i).lowest;
      if (Lane() == 0) offers += lowest_offers[i] = lowest, prices += goods[i].price;
    }
    offers = BlockSum(offers);
    return AuctionRules::Bound(offers / n, BlockSum(prices) / n);
  }

  __forceinline__ void Write(double bound, const Arguments& call, int64_t pair) const {
    if (threadIdx.x == 0) call.bound[pair] = rules.Reported(bound);
    for (int good = threadIdx.x; good < n; good += kThreads) {
      const int bidder = owners[good];
      const int in_a = rules.a_bids ? bidder : good, in_b = rules.a_bids ? good : bidder;
      call.distances[pair * n + in_a] = Distance(good) / rules.scale;
      call.partners[pair * n + in_a] = in_b;
      call.prices[pair * n + in_b] = rules.PriceInB(goods[good].price, lowest_offers[bidder]);
    }
  }

  __forceinline__ void Run(const Arguments& call, int64_t pair) {
    for (int i = threadIdx.x; i < n; i += kThreads) {
      const float4 p = Row((rules.a_bids ? call.a : call.b) + 3 * pair * n, i, rules.scale);
      const float4 q = Row((rules.a_bids ? call.b : call.a) + 3 * pair * n, i, rules.scale);
      // A floor below every offer asks for a look at all the goods.
      bidders[i] = {p.x, p.y, p.z, -1};
      goods[i] = {q.x, q.y, q.z, 0};
    }
    for (;;) {
      Deflate();
      MatchEveryone();
      const double cost = Cost();
      if (rules.MayEnd(cost)) {
        const double bound = Bound();
        if (rules.Ends(cost, bound)) return Write(bound, call, pair);
      }
      rules.NextPhase(cost);
    }
  }
};

extern "C" __global__ void __launch_bounds__(kThreads, 2) MatchPair(Arguments call) {
  const int n = call.n;
  const int64_t pair = blockIdx.x, at = pair * n;
  const Bounds of_a = BlockBounds(call.a + 3 * at, n), of_b = BlockBounds(call.b + 3 * at, n);
  const AuctionRules rules(of_a, of_b, call.tolerance);
  __shared__ Good goods[kMostSharedGoods];
  __shared__ int32_t owners[kMostSharedGoods];
  if (isnan(rules.scale)) {
    for (int i = threadIdx.x; i < n; i += kThreads) {
      call.distances[at + i] = call.prices[at + i] = NAN, call.partners[at + i] = i;
    }
    if (threadIdx.x == 0) call.bound[pair] = NAN;
  } else if (n <= kMostSharedGoods) {
    // Two copies of the code, so that each knows which memory it reads.
    Auction{call.bidders + at, goods, owners, call.lowest_offers + at, n, rules}.Run(call, pair);
  } else {
    Auction{call.bidders + at, call.goods + at, call.owners + at, call.lowest_offers + at, n, rules}
        .Run(call, pair);
  }
}

}  // namespace ssl_net::gpu::auction

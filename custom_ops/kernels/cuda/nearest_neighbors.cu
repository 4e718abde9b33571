// One sweep of the distances serves both directions. It records only which run of eight points held
// each minimum, which saves a compare and a select on every distance; that run is then searched.
#include "device.h"

namespace ssl_net::gpu::neighbors {

inline const float* Cloud(const Side& side, int64_t pair) {
  return side.points + 3 * pair * side.size;
}

// It is 0 if it is out of range. A GPU cannot raise an error, so the pair gets NaN.
inline int Length(const Side& side, int64_t pair) {
  const int length = side.lengths ? side.lengths[pair] : side.size;
  return length < 1 || length > side.size ? 0 : length;
}

inline void Keep(Record* record, unsigned squared, int first) {
  atomicMin(record, Record{squared} << 32 | first);
}

// Clears a part of a cloud's records, and returns the bits of this thread's largest coordinate.
inline unsigned Survey(const Side& side, int64_t pair, int part, int parts) {
  const int first = part * kThreads + threadIdx.x, step = parts * kThreads;
  for (int i = first; i < side.size; i += step) side.records[pair * side.size + i] = ~0ull;
  const int count = 3 * Length(side, pair);
  unsigned largest = count ? 0 : __float_as_uint(INFINITY);
#pragma unroll 4
  for (int k = first; k < count; k += step) {
    largest = max(largest, __float_as_uint(fabsf(Cloud(side, pair)[k])));
  }
  return largest;
}

// A block a part of a pair.
extern "C" __global__ void __launch_bounds__(kThreads) SurveyClouds(Arguments call) {
  const int pair = blockIdx.x / call.parts, part = blockIdx.x % call.parts;
  unsigned largest = Survey(call.a, pair, part, call.parts);
  largest = max(largest, Survey(call.b, pair, part, call.parts));
  largest = OverBlock(largest, [](unsigned a, unsigned b) { return max(a, b); });
  if (threadIdx.x == 0) call.largest[blockIdx.x] = largest;
}

// A row's place in shared memory. The gaps keep neighbouring threads' runs in different banks.
inline int Spaced(int row) { return row + row / kRun; }

// A block a tile. Past a cloud's end, its last point stands in, and loses every tie to itself.
extern "C" __global__ void __launch_bounds__(kThreads, 4) SweepDistances(Arguments call) {
  const Side &a = call.a, &b = call.b;
  const unsigned down = PiecesOf(a.size, kTileRows), across = PiecesOf(b.size, kTileColumns);
  const int64_t pair = blockIdx.x / across / down;
  const int top = blockIdx.x / across % down * kTileRows, left = blockIdx.x % across * kTileColumns;
  const int n = Length(a, pair), m = Length(b, pair), lane = Lane();
  const unsigned largest = ~WarpMin(~call.largest[pair * call.parts + min(lane, call.parts - 1)]);
  const float scale = ScaleFor(__uint_as_float(largest));
  if (top == 0 && left == 0 && threadIdx.x == 0) call.scales[pair] = scale;
  if (isnan(scale) || top >= n || left >= m) return;

  // Rows pass through shared memory both ways, so that a warp reads and writes adjacent ones.
  __shared__ float4 staged[kTileRows + kThreads], columns[kTileColumns];
#pragma unroll
  for (int i = threadIdx.x; i < kTileRows; i += kThreads) {
    staged[Spaced(i)] = Row(Cloud(a, pair), min(top + i, n - 1), scale);
  }
#pragma unroll
  for (int j = threadIdx.x; j < kTileColumns; j += kThreads) {
    columns[j] = Row(Cloud(b, pair), min(left + j, m - 1), scale);
  }
  __syncthreads();

  const int warp_row = Warp() * kWarpSize * kRun;
  if (top + warp_row >= n) return;
  float4* const own = staged + Spaced(warp_row + lane * kRun);
  float4 rows[kRun];
  unsigned row_best[kRun];
  int row_run[kRun];
#pragma unroll
  for (int r = 0; r < kRun; ++r) rows[r] = own[r], row_best[r] = ~0u, row_run[r] = 0;

  const int width = min(kTileColumns, m - left);
  for (int run = 0; run < width; run += kRun) {
    unsigned row_least[kRun];
#pragma unroll
    for (int r = 0; r < kRun; ++r) row_least[r] = row_best[r];
    // Lane c keeps column c's least distance over the warp, and the lanes that found it.
    unsigned column_best = 0, finders = 0;
#pragma unroll
    for (int c = 0; c < kRun; c += 2) {
      // Two columns and two rows at a time, since recent cards take a minimum of three at once.
      unsigned squared[2][kRun];
#pragma unroll
      for (int k = 0; k < 2; ++k) {
        const float4 column = columns[run + c + k];
        unsigned least = ~0u;
#pragma unroll
        for (int r = 0; r < kRun; ++r) {
          squared[k][r] = __float_as_uint(SquaredDistance(rows[r], column));
          if (r % 2) least = __vimin3_u32(least, squared[k][r - 1], squared[k][r]);
        }
        const unsigned best = WarpMin(least), found = __ballot_sync(kWholeWarp, least == best);
        column_best = lane == c + k ? best : column_best;
        finders = lane == c + k ? found : finders;
      }
#pragma unroll
      for (int r = 0; r < kRun; ++r) {
        row_least[r] = __vimin3_u32(row_least[r], squared[0][r], squared[1][r]);
      }
    }
    if (lane < kRun && run + lane < width) {
      const int first = top + warp_row + (__ffs(finders) - 1) * kRun;
      Keep(b.records + pair * b.size + left + run + lane, column_best, first);
    }
#pragma unroll
    for (int r = 0; r < kRun; ++r) {
      row_run[r] = row_least[r] < row_best[r] ? run : row_run[r];
      row_best[r] = row_least[r];
    }
  }

#pragma unroll
  for (int r = 0; r < kRun; ++r) {
    own[r].x = __uint_as_float(row_best[r]);
    own[r].y = __uint_as_float(left + row_run[r]);
  }
  __syncwarp();
#pragma unroll
  for (int r = 0; r < kRun; ++r) {
    const int i = warp_row + r * kWarpSize + lane;
    const float4 found = staged[Spaced(i)];
    if (top + i >= n) break;
    Keep(a.records + pair * a.size + top + i, __float_as_uint(found.x), __float_as_uint(found.y));
  }
}

// Eight neighbouring threads look at a point of its run each, for the one at the recorded distance.
inline void Resolve(const Side& side, const Side& other, int64_t pair, int piece, float scale,
                    bool squared) {
  const int i = (piece * kThreads + threadIdx.x) / kRun, k = threadIdx.x % kRun;
  const int length = Length(side, pair);
  const int64_t at = pair * side.size + i;
  const bool was_searched = i < length && !isnan(scale);
  const Record record = was_searched ? side.records[at] : 0;
  const float least = __uint_as_float(record >> 32);
  const int first = static_cast<unsigned>(record);
  const bool is_nearest =
      was_searched && first + k < Length(other, pair) &&
      least == SquaredDistance(Row(Cloud(side, pair), i, scale),
                               Row(Cloud(other, pair), first + k, scale));
  const unsigned finders = __ballot_sync(kWholeWarp, is_nearest) >> Lane();
  if (k || i >= side.size) return;
  const bool is_padding = length && i >= length;
  side.distances[at] = was_searched ? Unscaled(least, scale, squared) : is_padding ? 0 : NAN;
  side.partners[at] = was_searched ? first + __ffs(finders) - 1 : is_padding ? -1 : 0;
}

// A block for each piece of a, and then of b, in each pair.
extern "C" __global__ void __launch_bounds__(kThreads) ResolveRuns(Arguments call) {
  const unsigned of_a = PiecesOf(call.a.size, kThreads / kRun);
  const unsigned of_both = of_a + PiecesOf(call.b.size, kThreads / kRun);
  const unsigned pair = blockIdx.x / of_both, piece = blockIdx.x % of_both;
  if (piece < of_a) {
    Resolve(call.a, call.b, pair, piece, call.scales[pair], call.squared);
  } else {
    Resolve(call.b, call.a, pair, piece - of_a, call.scales[pair], call.squared);
  }
}

}  // namespace ssl_net::gpu::neighbors

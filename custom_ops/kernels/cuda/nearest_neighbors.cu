// One sweep of the distances serves both directions. It records only which run of eight points held
// each minimum, which saves a compare and a select on every distance; that run is then searched.
#include "kernels.h"

namespace ssl_net::gpu {
namespace {

constexpr int kRun = 8;
constexpr int kThreads = 128;
// A tile: each thread holds one run of a in registers, and all share a piece of b.
constexpr int kTileRows = kThreads * kRun;
constexpr int kTileColumns = 256;
constexpr int kSurveyThreads = 512;
constexpr int kMostBlocks = 1 << 20;

// A squared distance's bits, then a run's first point. The least is the nearest, then the first.
using Record = unsigned long long;

struct Side {
  const float* points;
  const int32_t* lengths;
  float* distances;
  int32_t* partners;
  Record* records;
  int size;

  __device__ const float* Cloud(int64_t pair) const { return points + 3 * pair * size; }
  // 0 if it is out of range. A GPU cannot raise an error, so the pair gets NaN.
  __device__ int Length(int64_t pair) const {
    const int length = lengths ? lengths[pair] : size;
    return length < 1 || length > size ? 0 : length;
  }
};

__device__ void Keep(Record* record, unsigned squared, int first) {
  atomicMin(record, Record{squared} << 32 | first);
}

__device__ unsigned WarpMin(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kWholeWarp, value);
#else
  for (int step = 16; step; step /= 2) value = min(value, __shfl_xor_sync(kWholeWarp, value, step));
  return value;
#endif
}

// A block a pair.
__global__ void __launch_bounds__(kSurveyThreads) Survey(Side a, Side b, float* scales) {
  const int64_t pair = blockIdx.x;
  for (int i = threadIdx.x; i < a.size; i += kSurveyThreads) a.records[pair * a.size + i] = ~0ull;
  for (int i = threadIdx.x; i < b.size; i += kSurveyThreads) b.records[pair * b.size + i] = ~0ull;
  const Bounds of_a = BlockBounds<kSurveyThreads>(a.Cloud(pair), a.Length(pair));
  const Bounds of_b = BlockBounds<kSurveyThreads>(b.Cloud(pair), b.Length(pair));
  const bool is_valid = a.Length(pair) && b.Length(pair);
  if (threadIdx.x == 0) scales[pair] = is_valid ? of_a.With(of_b).Scale() : NAN;
}

// Past a cloud's end, its last point stands in, and loses every tie to itself. Distances are
// compared as unsigned integers, which order them alike.
__device__ void SweepTile(const Side& a, const Side& b, int64_t pair, float scale, int tile_row,
                          int tile_column) {
  const int n = a.Length(pair), m = b.Length(pair);
  if (isnan(scale) || tile_row >= n || tile_column >= m) return;
  __shared__ float4 columns[kTileColumns];
  __syncthreads();
  for (int j = threadIdx.x; j < kTileColumns; j += kThreads) {
    columns[j] = Row(b.Cloud(pair), min(tile_column + j, m - 1), scale);
  }
  __syncthreads();

  const int lane = threadIdx.x % kWarpSize, first_row = tile_row + threadIdx.x * kRun;
  const int warp_row = first_row - lane * kRun;
  if (warp_row >= n) return;
  float4 rows[kRun];
  unsigned row_best[kRun];
  int row_run[kRun];
#pragma unroll
  for (int r = 0; r < kRun; ++r) {
    rows[r] = Row(a.Cloud(pair), min(first_row + r, n - 1), scale);
    row_best[r] = ~0u;
    row_run[r] = 0;
  }

  const int width = min(kTileColumns, m - tile_column);
  for (int run = 0; run < width; run += kRun) {
    unsigned row_least[kRun];
    // Lane c keeps column c's least distance over the warp, and the lanes that found it.
    unsigned column_best = 0, finders = 0;
#pragma unroll
    for (int c = 0; c < kRun; ++c) {
      const float4 column = columns[run + c];
      unsigned least = ~0u;
#pragma unroll
      for (int r = 0; r < kRun; ++r) {
        const unsigned squared = __float_as_uint(SquaredDistance(rows[r], column));
        row_least[r] = c == 0 ? squared : min(row_least[r], squared);
        least = min(least, squared);
      }
      const unsigned best = WarpMin(least), found = __ballot_sync(kWholeWarp, least == best);
      column_best = lane == c ? best : column_best;
      finders = lane == c ? found : finders;
    }
    if (lane < kRun && run + lane < width) {
      Keep(b.records + pair * b.size + tile_column + run + lane, column_best,
           warp_row + (__ffs(finders) - 1) * kRun);
    }
#pragma unroll
    for (int r = 0; r < kRun; ++r) {
      row_run[r] = row_least[r] < row_best[r] ? run : row_run[r];
      row_best[r] = min(row_best[r], row_least[r]);
    }
  }
#pragma unroll
  for (int r = 0; r < kRun; ++r) {
    if (first_row + r >= n) break;
    Keep(a.records + pair * a.size + first_row + r, row_best[r], tile_column + row_run[r]);
  }
}

__global__ void __launch_bounds__(kThreads)
    Sweep(Side a, Side b, const float* scales, int64_t tiles) {
  const int64_t down = PiecesOf(a.size, kTileRows), across = PiecesOf(b.size, kTileColumns);
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const int64_t pair = tile / across / down;
    SweepTile(a, b, pair, scales[pair], tile / across % down * kTileRows,
              tile % across * kTileColumns);
  }
}

__device__ void Resolve(const Side& side, const Side& other, int64_t pair, int i, float scale,
                        bool squared) {
  const int64_t at = pair * side.size + i;
  const bool is_padding = side.Length(pair) && i >= side.Length(pair);
  float distance = is_padding ? 0 : NAN;
  int partner = is_padding ? -1 : 0;
  if (!is_padding && !isnan(scale)) {
    const float4 point = Row(side.Cloud(pair), i, scale);
    const int first = static_cast<unsigned>(side.records[at]);
    float least = INFINITY;
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      const int j = min(first + k, other.Length(pair) - 1);
      const float here = SquaredDistance(point, Row(other.Cloud(pair), j, scale));
      partner = here < least ? j : partner;
      least = Lesser(here, least);
    }
    distance = Unscaled(least, scale, squared);
  }
  side.distances[at] = distance;
  side.partners[at] = partner;
}

// A thread a point.
__global__ void Finish(Side a, Side b, const float* scales, int64_t batch, bool squared) {
  const int64_t thread = int64_t{blockIdx.x} * kThreads + threadIdx.x;
  const int64_t pair = thread / (a.size + b.size);
  const int i = thread % (a.size + b.size);
  if (pair >= batch) return;
  if (i < a.size) {
    Resolve(a, b, pair, i, scales[pair], squared);
  } else {
    Resolve(b, a, pair, i - a.size, scales[pair], squared);
  }
}

Side SideOf(const Call& call, const std::string& name, int size, Record* records) {
  return {call.Floats(name), call.Ints(name + "_lengths"), call.Floats(name + "_distances"),
          call.Ints(name + "_partners"), records, size};
}

}  // namespace

void NearestNeighbors(const Call& call, void* scratch, cudaStream_t stream) {
  const auto [batch, n, m] = call.sizes;
  const Side a = SideOf(call, "a", n, static_cast<Record*>(scratch));
  const Side b = SideOf(call, "b", m, a.records + batch * n);
  float* scales = reinterpret_cast<float*>(b.records + batch * m);
  const int64_t tiles = batch * PiecesOf(n, kTileRows) * PiecesOf(m, kTileColumns);
  Launch(Survey, batch, kSurveyThreads, stream, a, b, scales);
  Launch(Sweep, std::min<int64_t>(tiles, kMostBlocks), kThreads, stream, a, b, scales, tiles);
  Launch(Finish, PiecesOf(batch * (n + m), kThreads), kThreads, stream, a, b, scales, batch,
         call.settings.squared);
}

}  // namespace ssl_net::gpu

#include <cmath>

#include "box_tree.h"
#include "kernels.h"

namespace ssl_net::cpu {
namespace {

constexpr int kQueriesPerTask = 2048;
constexpr int kNanosecondsPerPoint = 20;

// One cloud of a pair, and where its answers go.
struct Side {
  const float* points;
  int size, length;
  float* distances;
  int32_t* partners;
  float scale;
  BoxTree tree;
};

Side SideOf(const Call& call, const std::string& name, int size, int64_t pair) {
  const int32_t* lengths = call.Ints(name + "_lengths");
  const int length = lengths ? lengths[pair] : size;
  if (length < 1 || length > size) {
    throw std::invalid_argument(name + "_lengths must be from 1 to " + std::to_string(size) +
                                ", not " + std::to_string(length));
  }
  return {call.Floats(name) + 3 * pair * size, size, length,
          call.Floats(name + "_distances") + pair * size,
          call.Ints(name + "_partners") + pair * size};
}

void Prepare(Side& side, const Side& other) {
  side.scale = BoundsOf(side.points, side.length).With(BoundsOf(other.points, other.length)).Scale();
  std::fill(side.distances + side.length, side.distances + side.size, 0.0f);
  std::fill(side.partners + side.length, side.partners + side.size, -1);
  if (std::isnan(side.scale)) {
    std::fill_n(side.distances, side.length, NAN);
    std::fill_n(side.partners, side.length, 0);
  } else {
    side.tree = BoxTree(SortedCloud(side.points, side.length, side.scale));
  }
}

void Answer(const Side& side, const Side& other, int first_slot, bool squared) {
  const SortedCloud& queries = side.tree.cloud();
  const int end = std::min<int>(first_slot + kQueriesPerTask, queries.rows.size());
  for (int slot = first_slot; slot < end; slot += kLanes) {
    const Nearest nearest = other.tree.Search(queries.blocks[slot / kLanes].Each());
    float distances[kLanes];
    int32_t partners[kLanes];
    Store(nearest.squared, distances);
    Store(nearest.rows, partners);
    for (float& distance : distances) distance = Unscaled(distance, side.scale, squared);
    for (int lane = 0; lane < kLanes; ++lane) {
      const int row = queries.rows[slot + lane];
      if (row >= side.length) continue;
      side.distances[row] = distances[lane];
      side.partners[row] = partners[lane];
    }
  }
}

// Pairs `first` to `last`. Every tree and every piece of a large cloud is a task of its own.
void SearchPairs(const Call& call, int64_t first, int64_t last, const Workers& workers) {
  std::vector<Side> sides;
  for (int64_t pair = first; pair < last; ++pair) {
    sides.push_back(SideOf(call, "a", call.sizes.n, pair));
    sides.push_back(SideOf(call, "b", call.sizes.m, pair));
  }
  const int size = std::max(call.sizes.n, call.sizes.m);
  workers.ForEach(sides.size(), kNanosecondsPerPoint * size,
                  [&](int64_t side) { Prepare(sides[side], sides[side ^ 1]); });

  const int pieces = (size + kQueriesPerTask - 1) / kQueriesPerTask;
  workers.ForEach(sides.size() * pieces, kNanosecondsPerPoint * size / pieces, [&](int64_t task) {
    const int64_t side = task / pieces;
    Answer(sides[side], sides[side ^ 1], task % pieces * kQueriesPerTask, call.settings.squared);
  });
}

}  // namespace

void NearestNeighbors(const Call& call, const Workers& workers) {
  const auto [batch, n, m] = call.sizes;
  if (batch < 2 * workers.threads) return SearchPairs(call, 0, batch, workers);
  // With enough pairs, a thread takes a whole one: its trees then stay in that core's cache.
  workers.ForEach(batch, 2 * kNanosecondsPerPoint * (n + m),
                  [&](int64_t pair) { SearchPairs(call, pair, pair + 1, Workers()); });
}

}  // namespace ssl_net::cpu

#include "sorted_cloud.h"

#include <array>
#include <memory>

namespace ssl_net::cpu {
namespace {

// x, y, z and the row, which a float holds exactly up to the limit of 2^24 points.
using Columns = std::array<float*, 4>;

struct Range {
  float low, high;
};

Range RangeOf(const float* values, int count) {
  Floats low = Load(values), high = low;
  for (int i = kLanes; i < count; i += kLanes) {
    low = hn::Min(low, Load(values + i));
    high = hn::Max(high, Load(values + i));
  }
  return {Least(low), Most(high)};
}

// Narrows the range by bisection, to one value with `wanted` values below it, or to around a tie.
Range FindCut(const float* values, int count, int wanted, Range cut) {
  constexpr int kMostSteps = 40;
  for (int step = 0; step < kMostSteps; ++step) {
    const float middle = 0.5f * (cut.low + cut.high);
    if (middle <= cut.low || middle >= cut.high) break;
    int below = 0;
    for (int i = 0; i < count; i += kLanes) {
      below += hn::CountTrue(kFloat, hn::Lt(Load(values + i), All(middle)));
    }
    if (below == wanted) return {middle, middle};
    (below < wanted ? cut.low : cut.high) = middle;
  }
  return cut;
}

// Appends the points that `keep` picks by their value on `axis`. Writes up to a vector too far.
template <typename Keep>
HWY_INLINE int Append(const Columns& from, int count, int axis, const Columns& to, int filled,
                      Keep keep) {
  for (int i = 0; i < count; i += kLanes) {
    const Mask kept = keep(Load(from[axis] + i));
    for (int column = 0; column < 4; ++column) {
      Store(hn::Compress(Load(from[column] + i), kept), to[column] + filled);
    }
    filled += hn::CountTrue(kFloat, kept);
  }
  return filled;
}

Columns Advanced(const Columns& columns, int count) {
  return {columns[0] + count, columns[1] + count, columns[2] + count, columns[3] + count};
}

// Splits across the longest side, after the largest power of two of blocks.
void Sort(const Columns& cell, int count, const Columns& scratch) {
  if (count <= kLanes) return;
  Range ranges[3];
  int axis = 0;
  for (int k = 0; k < 3; ++k) {
    ranges[k] = RangeOf(cell[k], count);
    if (ranges[k].high - ranges[k].low > ranges[axis].high - ranges[axis].low) axis = k;
  }
  if (ranges[axis].low == ranges[axis].high) return;
  int first_part = kLanes;
  while (2 * first_part < count) first_part *= 2;

  const Range cut = FindCut(cell[axis], count, first_part, ranges[axis]);
  const Floats low = All(cut.low), high = All(cut.high);
  int filled = Append(cell, count, axis, scratch, 0, [&](Floats v) { return hn::Lt(v, low); });
  if (cut.low != cut.high) {
    filled = Append(cell, count, axis, scratch, filled,
                    [&](Floats v) { return hn::And(hn::Ge(v, low), hn::Lt(v, high)); });
  }
  Append(cell, count, axis, scratch, filled, [&](Floats v) { return hn::Ge(v, high); });
  for (int column = 0; column < 4; ++column) std::copy_n(scratch[column], count, cell[column]);

  Sort(cell, first_part, scratch);
  Sort(Advanced(cell, first_part), count - first_part, scratch);
}

}  // namespace

SortedCloud::SortedCloud(const float* points, int n, float scale)
    : size(n), blocks(VectorsFor(n)), rows(blocks.size() * kLanes) {
  const int count = rows.size();
  // The spare blocks take Append's overrun, and keep the columns out of one cache set.
  const size_t stride = count + 3 * kLanes;
  const std::unique_ptr<float[]> memory(new float[8 * stride]);
  Columns cloud, scratch;
  for (int column = 0; column < 4; ++column) {
    cloud[column] = &memory[column * stride];
    scratch[column] = &memory[(4 + column) * stride];
  }
  for (int i = 0; i < count; ++i) {
    for (int axis = 0; axis < 3; ++axis) {
      cloud[axis][i] = scale * points[3 * std::min(i, n - 1) + axis];
    }
    cloud[3][i] = i;
  }
  Sort(cloud, count, scratch);
  for (int i = 0; i < count; i += kLanes) {
    Block& block = blocks[i / kLanes];
    for (int axis = 0; axis < 3; ++axis) Store(Load(cloud[axis] + i), block.axes[axis]);
    Store(hn::ConvertTo(kInt, Load(cloud[3] + i)), &rows[i]);
  }
}

}  // namespace ssl_net::cpu

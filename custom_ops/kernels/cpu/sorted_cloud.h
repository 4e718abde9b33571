// A cloud in the order of a k-d tree's leaves, so that each block holds points that lie together.
#ifndef SSL_NET_KERNELS_CPU_SORTED_CLOUD_H_
#define SSL_NET_KERNELS_CPU_SORTED_CLOUD_H_

#include <vector>

#include "simd.h"

namespace ssl_net::cpu {

// Every aligned run of 2^k blocks is a cell of the tree.
struct SortedCloud {
  SortedCloud() = default;
  // Takes n rows of finite (x, y, z), and multiplies them by `scale`.
  SortedCloud(const float* points, int n, float scale);

  int size = 0;
  std::vector<Block> blocks;
  // The row in each slot (block * kLanes + lane). Rows from `size` on are padding: copies of the
  // last point, which may lie in any slot.
  std::vector<int32_t> rows;
};

}  // namespace ssl_net::cpu

#endif  // SSL_NET_KERNELS_CPU_SORTED_CLOUD_H_

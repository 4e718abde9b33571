// Exact nearest neighbours, for a block of queries at a time.
#ifndef SSL_NET_KERNELS_CPU_BOX_TREE_H_
#define SSL_NET_KERNELS_CPU_BOX_TREE_H_

#include <vector>

#include "sorted_cloud.h"

namespace ssl_net::cpu {

struct Nearest {
  Floats squared = All(kInfinity);
  Ints rows = All(kNoIndex);
};

// Boxes around a sorted cloud's blocks, around each kLanes of those boxes, and so on.
class BoxTree {
 public:
  // A box in each lane, and the lowest row in it: kNoIndex for an empty one.
  struct Boxes {
    Block low, high;
    int32_t first_rows[kLanes];
  };

  BoxTree() = default;
  explicit BoxTree(SortedCloud cloud);

  const SortedCloud& cloud() const { return cloud_; }
  // From the blocks up to the root. A node's children are kLanes * node + lane, a level down.
  const std::vector<std::vector<Boxes>>& levels() const { return levels_; }

  // The lowest row wins a tie. Queries that lie together are answered fastest, and so are those
  // with a `guess`, which must hold true distances to its rows.
  Nearest Search(const Points& queries, const Nearest& guess = {}) const;

 private:
  struct Query;

  void Visit(int level, int node, Query& query) const;

  SortedCloud cloud_;
  std::vector<std::vector<Boxes>> levels_;
};

}  // namespace ssl_net::cpu

#endif  // SSL_NET_KERNELS_CPU_BOX_TREE_H_

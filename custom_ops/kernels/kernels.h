// CPU kernels over plain pointers. Each call handles one cloud or one pair; callers thread.
//
// Clouds are rows of (x, y, z). As in Python, `a` has n points and `b` has m.
#ifndef SSL_NET_KERNELS_KERNELS_H_
#define SSL_NET_KERNELS_KERNELS_H_

#include <cstdint>

namespace ssl_net {

bool AllFinite(const float* points, int n);

// nearest[n]: for each point of a, the index of its nearest point of b; the lowest on a tie.
void NearestNeighbors(const float* a, int n, const float* b, int m, int32_t* nearest);

// match[n]: a permutation that pairs a[i] with b[match[i]]. Its mean distance exceeds the
// optimum by at most 1e-4 of itself or 1e-6 of the clouds' extent, whichever is larger.
// Coordinates that are not finite give the identity.
void MatchOneToOne(const float* a, const float* b, int n, int32_t* match);

// rotation[9] (by rows) and translation[3] that move a onto b; NaN if a coordinate is not finite.
void IterativeClosestPoint(const float* a, int n, const float* b, int m, int max_rounds,
                           double tolerance, float* rotation, float* translation);

// chosen[count]: point 0, then each time the point farthest from those chosen. Needs count <= n.
void FarthestPointSample(const float* points, int n, int count, int32_t* chosen);

}  // namespace ssl_net

#endif  // SSL_NET_KERNELS_KERNELS_H_

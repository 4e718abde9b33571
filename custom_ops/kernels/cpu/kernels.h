// The CPU kernels. signatures.cc says what each computes.
#ifndef SSL_NET_KERNELS_CPU_KERNELS_H_
#define SSL_NET_KERNELS_CPU_KERNELS_H_

#include "../bounds.h"
#include "../call.h"

namespace ssl_net::cpu {

void NearestNeighbors(const Call& call, const Workers& workers);
void Match(const Call& call, const Workers& workers);
void DistanceGradient(const Call& call, const Workers& workers);
void ApproxMatch(const Call& call, const Workers& workers);
void Icp(const Call& call, const Workers& workers);
void FarthestPointSample(const Call& call, const Workers& workers);

// Of n rows of (x, y, z).
Bounds BoundsOf(const float* points, int n);

}  // namespace ssl_net::cpu

#endif  // SSL_NET_KERNELS_CPU_KERNELS_H_

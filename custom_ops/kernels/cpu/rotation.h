#ifndef SSL_NET_KERNELS_CPU_ROTATION_H_
#define SSL_NET_KERNELS_CPU_ROTATION_H_

#include <array>

namespace ssl_net::cpu {

using Vector3 = std::array<double, 3>;
using Matrix3 = std::array<Vector3, 3>;

// The rotation that brings centred points p closest to their partners q, given sum(p q^T).
Matrix3 BestRotation(const Matrix3& covariance);

}  // namespace ssl_net::cpu

#endif  // SSL_NET_KERNELS_CPU_ROTATION_H_

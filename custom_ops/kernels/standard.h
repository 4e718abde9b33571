// What the code that the CPU and the GPU share needs of the standard library. NVRTC, which compiles
// it for the GPU, has the mathematical functions built in, and no standard headers.
#ifndef SSL_NET_KERNELS_STANDARD_H_
#define SSL_NET_KERNELS_STANDARD_H_

#ifdef __CUDACC_RTC__
using int32_t = int;
using int64_t = long long;
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#else
#include <math.h>
#include <stdint.h>
#endif

#endif  // SSL_NET_KERNELS_STANDARD_H_

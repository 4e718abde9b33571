// As much of CUDA's language as the kernels use, for a C++ compiler. driver.cc runs the threads.
#ifndef SSL_NET_TESTS_EMULATOR_CUDA_H_
#define SSL_NET_TESTS_EMULATOR_CUDA_H_

#include <math.h>
#include <stdint.h>
#include <string.h>

#include <algorithm>

#define __CUDA_ARCH__ 900
#define __global__
#define __launch_bounds__(...)
#define __forceinline__ inline
// One block runs at a time. It finds what the one before left behind, as it may on a GPU.
#define __shared__ static

struct alignas(16) float4 {
  float x, y, z, w;
};

struct Index {
  unsigned x;
};
extern Index threadIdx, blockIdx, blockDim;

namespace emulator {

// Each waits for the other threads, which must all come from the same line.
void MeetBlock(int line);
// Returns the values that the warp's threads brought.
const uint64_t* MeetWarp(int line, unsigned mask, uint64_t value);

template <typename To, typename From>
To Bits(From value) {
  To bits = {};
  memcpy(&bits, &value, std::min(sizeof(To), sizeof(From)));
  return bits;
}

template <typename T, typename Update>
T Atomic(T* place, Update update) {
  const T before = *place;
  *place = update(before);
  return before;
}

template <typename Arguments>
void Enter(void (*kernel)(Arguments), const void* arguments) {
  kernel(*static_cast<const Arguments*>(arguments));
}

}  // namespace emulator

// Gives a kernel the entry point that the driver looks up.
#define EMULATE(kernel) \
  extern "C" void Emulated##kernel(const void* arguments) { emulator::Enter(kernel, arguments); }

inline void __syncthreads(int line = __builtin_LINE()) { emulator::MeetBlock(line); }
inline void __syncwarp(int line = __builtin_LINE()) { emulator::MeetWarp(line, ~0u, 0); }

template <typename T>
T __shfl_sync(unsigned mask, T value, int lane, int line = __builtin_LINE()) {
  using namespace emulator;
  return Bits<T>(MeetWarp(line, mask, Bits<uint64_t>(value))[lane & 31]);
}

template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int step, int line = __builtin_LINE()) {
  return __shfl_sync(mask, value, threadIdx.x ^ step, line);
}

[[gnu::no_sanitize_address]] inline unsigned __ballot_sync(unsigned mask, bool vote,
                                                           int line = __builtin_LINE()) {
  const uint64_t* votes = emulator::MeetWarp(line, mask, vote);
  unsigned ballot = 0;
  for (int lane = 0; lane < 32; ++lane) ballot |= votes[lane] << lane;
  return ballot;
}

[[gnu::no_sanitize_address]] inline unsigned __reduce_min_sync(unsigned mask, unsigned value,
                                                               int line = __builtin_LINE()) {
  const uint64_t* values = emulator::MeetWarp(line, mask, value);
  for (int lane = 0; lane < 32; ++lane) value = values[lane] < value ? values[lane] : value;
  return value;
}

using std::max, std::min;

template <typename T>
T atomicAdd(T* place, T value) {
  return emulator::Atomic(place, [&](T before) { return before + value; });
}
template <typename T>
T atomicMin(T* place, T value) {
  return emulator::Atomic(place, [&](T before) { return min(before, value); });
}
template <typename T>
T atomicMax(T* place, T value) {
  return emulator::Atomic(place, [&](T before) { return max(before, value); });
}

inline unsigned __float_as_uint(float value) { return emulator::Bits<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return emulator::Bits<float>(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline unsigned __vimin3_u32(unsigned a, unsigned b, unsigned c) { return min(a, min(b, c)); }

#endif  // SSL_NET_TESTS_EMULATOR_CUDA_H_

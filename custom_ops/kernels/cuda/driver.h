// NVIDIA's driver, which is opened at the first call, so that the library needs no CUDA to be built
// or loaded. All of this works on the calling thread's current GPU, and throws on failure.
#ifndef SSL_NET_KERNELS_CUDA_DRIVER_H_
#define SSL_NET_KERNELS_CUDA_DRIVER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace ssl_net::gpu {

// Names the files of compiled kernels. Each GPU loads the first that suits it.
void UseKernelFiles(std::vector<std::string> files);
bool HasKernelFiles();

// Queues work for a GPU, which does it in order.
struct Stream {
  void* handle;

  // Every kernel takes one argument, a structure.
  void Launch(const char* kernel, int64_t blocks, int threads, void* argument) const;
  void CopyToHost(void* to, const void* from, size_t bytes) const;
  void CopyToDevice(void* to, const void* from, size_t bytes) const;
  void Wait() const;
};

}  // namespace ssl_net::gpu

#endif  // SSL_NET_KERNELS_CUDA_DRIVER_H_

// One call of an op: checked sizes and plain pointers, on the host or on a GPU.
#ifndef SSL_NET_KERNELS_CALL_H_
#define SSL_NET_KERNELS_CALL_H_

#include <functional>
#include <stdexcept>

#include "signatures.h"

namespace ssl_net {

struct Buffer {
  void* data;
  Shape shape;
};

struct Call {
  // Throws std::invalid_argument for inputs that do not fit. The caller then adds the outputs.
  Call(const Signature& signature, const Settings& settings, std::vector<Buffer> inputs);

  // The data of the argument with this name, or null if it is empty.
  void* Find(std::string_view name) const;
  float* Floats(std::string_view name) const { return static_cast<float*>(Find(name)); }
  int32_t* Ints(std::string_view name) const { return static_cast<int32_t*>(Find(name)); }

  const Signature& signature;
  Settings settings;
  std::vector<Buffer> inputs, outputs;
  Sizes sizes;
};

int64_t ElementCount(const Shape& shape);

// The caller's thread pool.
struct Workers {
  int threads = 1;
  std::function<void(std::function<void()>)> schedule;

  // Runs task(0) to task(count - 1). A task's rough length in nanoseconds keeps short work on this
  // thread.
  void ForEach(int64_t count, int64_t nanoseconds, const std::function<void(int64_t)>& task) const;
};

// Whether the op with this name has a CUDA kernel.
bool HasCudaKernel(const std::string& name);

// Both throw std::exception on failure.
void RunOnCpu(const Call& call, const Workers& workers);
void RunOnGpu(const Call& call, void* scratch, void* stream);

}  // namespace ssl_net

// The name of the vector instructions that the CPU kernels were built for.
extern "C" const char* ssl_net_instruction_set();

// Names the files of compiled CUDA kernels, of which each GPU takes the first that suits it. With no
// files, calls on a GPU copy their data to the host and run there. So does work that is faster on
// the host's `cores`, unless that is 0.
extern "C" void ssl_net_use_cuda(const char* const* files, int count, int cores);

#endif  // SSL_NET_KERNELS_CALL_H_

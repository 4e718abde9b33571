#include <list>
#include <map>
#include <thread>

#include "kernels.h"

namespace ssl_net {
namespace {

// For an op with no CUDA kernel inside an XLA program, which cannot place it on the CPU.
void RunOnHost(const Call& call, cudaStream_t stream) {
  constexpr size_t kElementBytes = 4;
  const auto copy = [&](const Buffer& from, const Buffer& to) {
    const size_t bytes = kElementBytes * ElementCount(from.shape);
    gpu::Check(cudaMemcpyAsync(to.data, from.data, bytes, cudaMemcpyDefault, stream));
  };
  Call host = call;
  host.outputs.resize(call.signature.outputs.size());
  std::list<std::vector<char>> memory;
  for (std::vector<Buffer>* buffers : {&host.inputs, &host.outputs}) {
    for (Buffer& buffer : *buffers) {
      buffer.data = memory.emplace_back(kElementBytes * ElementCount(buffer.shape)).data();
    }
  }
  for (size_t i = 0; i < host.inputs.size(); ++i) copy(call.inputs[i], host.inputs[i]);
  gpu::Check(cudaStreamSynchronize(stream));
  RunOnCpu(host, {static_cast<int>(std::thread::hardware_concurrency()),
                  [](std::function<void()> work) { std::thread(work).detach(); }});
  for (size_t i = 0; i < host.outputs.size(); ++i) copy(host.outputs[i], call.outputs[i]);
  gpu::Check(cudaStreamSynchronize(stream));
}

}  // namespace

void RunOnGpu(const Call& call, void* scratch, void* stream) {
  static const std::map<std::string, void (*)(const Call&, void*, cudaStream_t)> kernels = {
      {"NearestNeighbors", gpu::NearestNeighbors},
      {"Match", gpu::Match},
      {"DistanceGradient", gpu::DistanceGradient},
      {"ApproxMatch", gpu::ApproxMatch},
  };
  if (call.sizes.batch == 0) return;
  if (!call.signature.HasCudaKernel()) return RunOnHost(call, static_cast<cudaStream_t>(stream));
  kernels.at(call.signature.name)(call, scratch, static_cast<cudaStream_t>(stream));
}

}  // namespace ssl_net

bool ssl_net_has_cuda() { return true; }

// Runs an op whose data is on a GPU: with the CUDA kernels, or on the host where that is faster.
#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <thread>

#include "../call.h"
#include "arguments.h"
#include "driver.h"

namespace ssl_net::gpu {
namespace {

std::atomic<int> host_cores = 0;

// Deals out the working memory whose size the op's signature gives.
class Scratch {
 public:
  Scratch(const Call& call, void* memory)
      : next_(static_cast<char*>(memory)),
        left_(sizeof(int64_t) * call.signature.ScratchSize(call.sizes)) {}

  // Types with the strictest alignment must come first.
  template <typename T>
  T* Take(int64_t count) {
    const int64_t bytes = count * sizeof(T);
    if ((left_ -= bytes) < 0) throw std::logic_error("an op's signature gives too little scratch");
    return reinterpret_cast<T*>((next_ += bytes) - bytes);
  }

 private:
  char* next_;
  int64_t left_;
};

void NearestNeighbors(const Call& call, Scratch scratch, Stream stream) {
  using namespace neighbors;
  const auto [batch, n, m] = call.sizes;
  const auto side = [&](const std::string& name, int size) -> Side {
    return {call.Floats(name), call.Ints(name + "_lengths"), call.Floats(name + "_distances"),
            call.Ints(name + "_partners"), scratch.Take<Record>(call.sizes.batch * size), size};
  };
  const int parts = std::min(PiecesOf(n + m, 2 * kThreads), kWarpSize);
  Arguments arguments = {side("a", n), side("b", m), scratch.Take<unsigned>(batch * parts),
                         scratch.Take<float>(batch), parts, call.settings.squared};
  const int64_t tiles = batch * PiecesOf(n, kTileRows) * PiecesOf(m, kTileColumns);
  const int64_t pieces = batch * (PiecesOf(n, kThreads / kRun) + PiecesOf(m, kThreads / kRun));
  stream.Launch("SurveyClouds", batch * parts, kThreads, &arguments);
  stream.Launch("SweepDistances", tiles, kThreads, &arguments);
  stream.Launch("ResolveRuns", pieces, kThreads, &arguments);
}

void DistanceGradient(const Call& call, Scratch, Stream stream) {
  using namespace gradient;
  const int n = call.sizes.n, m = call.sizes.m;
  Arguments arguments = {call.Floats("a"), call.Floats("b"), call.Floats("distances"),
                         call.Ints("partners"), call.Floats("weights"), call.Floats("a_gradient"),
                         call.Floats("b_gradient"), n, m, call.settings.squared};
  stream.Launch("PullPartners", call.sizes.batch * PiecesOf(m, kSlice), kThreads, &arguments);
}

void Match(const Call& call, Scratch scratch, Stream stream) {
  using namespace auction;
  const int n = call.sizes.n;
  const int64_t points = call.sizes.batch * n;
  Arguments arguments = {call.Floats("a"), call.Floats("b"), call.Floats("distances"),
                         call.Ints("partners"), call.Floats("bound"), call.Floats("prices"),
                         scratch.Take<Bidder>(points), scratch.Take<Good>(points),
                         scratch.Take<int32_t>(points), scratch.Take<float>(points), n,
                         call.settings.tolerance};
  stream.Launch("MatchPair", call.sizes.batch, kThreads, &arguments);
}

void ApproxMatch(const Call& call, Scratch scratch, Stream stream) {
  using namespace transport;
  const int64_t batch = call.sizes.batch;
  const auto side = [&](const std::string& name, int size) -> Side {
    return {call.Floats(name), call.Floats(name + "_gradient"), scratch.Take<Point>(batch * size),
            size};
  };
  const Side a = side("a", call.sizes.n), b = side("b", call.sizes.m);
  const auto launch = [&](const char* kernel, const Side& own, const Side& other, int round = 0,
                          int points_of_block = kPointsOfBlock) {
    Arguments arguments = {own, other, call.Floats("cost"), round};
    stream.Launch(kernel, batch * PiecesOf(own.size, points_of_block), kThreads, &arguments);
  };
  launch("StartTransport", a, b, 0, kThreads);
  launch("StartTransport", b, a, 0, kThreads);
  for (int round = 0; round < approx::kRounds; ++round) {
    launch(round == approx::kRounds - 1 ? "SendLastMass" : "SendMass", a, b, round);
    launch("ReceiveMass", b, a, round);
  }
  launch("TotalMass", a, b);
  launch("TotalMass", b, a);
  launch("AddUpCost", a, b, 0, a.size);
}

using Launcher = void (*)(const Call&, Scratch, Stream);

Launcher LauncherOf(const std::string& name) {
  static const std::map<std::string, Launcher> launchers = {
      {"NearestNeighbors", NearestNeighbors},
      {"Match", Match},
      {"DistanceGradient", DistanceGradient},
      {"ApproxMatch", ApproxMatch},
  };
  const auto found = launchers.find(name);
  return found == launchers.end() ? nullptr : found->second;
}

// A rule, not a timing, so that the same machine always gives the same result.
bool HostIsFaster(const Call& call) {
  const auto [batch, n, m] = call.sizes;
  if (host_cores == 0 || call.signature.name == "ApproxMatch") return false;
  // An auction's bids wait for one another, and a core makes one sooner than a block does.
  if (call.signature.name == "Match") return n >= 1024 && batch <= 2 * host_cores;
  // The GPU looks at every pair of points, and the CPU has a tree.
  return n * m > int64_t{1} << 36;
}

void RunOnHost(const Call& call, Stream stream) {
  const auto bytes = [](const Buffer& buffer) { return sizeof(float) * ElementCount(buffer.shape); };
  Call host = call;
  host.outputs.resize(call.signature.outputs.size());
  std::list<std::vector<char>> memory;
  for (std::vector<Buffer>* buffers : {&host.inputs, &host.outputs}) {
    for (Buffer& buffer : *buffers) buffer.data = memory.emplace_back(bytes(buffer)).data();
  }
  for (size_t i = 0; i < host.inputs.size(); ++i) {
    stream.CopyToHost(host.inputs[i].data, call.inputs[i].data, bytes(host.inputs[i]));
  }
  stream.Wait();
  RunOnCpu(host, {host_cores, [](std::function<void()> work) { std::thread(work).detach(); }});
  for (size_t i = 0; i < host.outputs.size(); ++i) {
    stream.CopyToDevice(call.outputs[i].data, host.outputs[i].data, bytes(host.outputs[i]));
  }
  stream.Wait();
}

}  // namespace
}  // namespace ssl_net::gpu

bool ssl_net::HasCudaKernel(const std::string& name) { return gpu::LauncherOf(name); }

void ssl_net::RunOnGpu(const Call& call, void* scratch, void* stream) {
  using namespace gpu;
  if (call.sizes.batch == 0) return;
  const Launcher launcher = LauncherOf(call.signature.name);
  if (!launcher || !HasKernelFiles() || HostIsFaster(call)) return RunOnHost(call, {stream});
  launcher(call, {call, scratch}, {stream});
}

void ssl_net_use_cuda(const char* const* files, int count, int cores) {
  ssl_net::gpu::UseKernelFiles({files, files + count});
  ssl_net::gpu::host_cores = cores;
}

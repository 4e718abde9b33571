// A stand-in for NVIDIA's driver. Each thread of a block is a fibre, which runs until it must wait.
// A warp goes as far as it can before the next one starts, so a missing barrier shows.
//
// THREAD_ORDER sets the order of blocks, warps and lanes: forward, reverse or shuffled.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "cuda.h"

Index threadIdx, blockIdx, blockDim;

namespace {

constexpr int kWarpSize = 32, kMostThreads = 1024;
constexpr size_t kStackBytes = 1 << 16;

enum class Wait { kWarp, kBlock, kEnd };

struct Fibre {
  void* place[5];
  Wait wait;
  int line;
  uint64_t value;
};

Fibre fibres[kMostThreads], scheduler;
uint64_t brought[kWarpSize];
void (*kernel)(const void*);
const void* arguments;

void Require(bool condition, const char* fault) {
  if (condition) return;
  fprintf(stderr, "%s, in block %u at line %d\n", fault, blockIdx.x, fibres[threadIdx.x].line);
  exit(1);
}

// swapcontext would make a system call each time.
[[gnu::noipa]] void Jump(Fibre& to) { __builtin_longjmp(to.place, 1); }
[[gnu::noipa]] void Switch(Fibre& from, Fibre& to) {
  if (!__builtin_setjmp(from.place)) Jump(to);
}

void Pause(Wait wait, int line) {
  Fibre& fibre = fibres[threadIdx.x];
  fibre.wait = wait, fibre.line = line;
  Switch(fibre, scheduler);
}

void Live() {
  for (;;) {
    Pause(Wait::kEnd, 0);
    kernel(arguments);
  }
}

[[gnu::noipa]] void Start(int thread) {
  threadIdx.x = thread;
  ucontext_t context;
  getcontext(&context);
  // The odd size spreads the stacks' tops over the cache.
  context.uc_stack = {malloc(kStackBytes), 0, kStackBytes - 192 * (thread % 64)};
  makecontext(&context, Live, 0);
  if (!__builtin_setjmp(scheduler.place)) setcontext(&context);
}

std::vector<int> InOrder(int count) {
  static const std::string order = getenv("THREAD_ORDER");
  static std::minstd_rand random;
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  if (order == "reverse") std::reverse(numbers.begin(), numbers.end());
  if (order == "shuffled") std::shuffle(numbers.begin(), numbers.end(), random);
  return numbers;
}

// Runs a warp to its next barrier or its end.
void RunWarp(int warp, const std::vector<int>& lanes) {
  Fibre* const own = fibres + warp * kWarpSize;
  do {
    for (const int lane : lanes) {
      threadIdx.x = warp * kWarpSize + lane;
      Switch(scheduler, own[lane]);
    }
    for (int lane = 0; lane < kWarpSize; ++lane) {
      Require(own[lane].wait == own->wait && own[lane].line == own->line, "a warp has diverged");
      brought[lane] = own[lane].value;
    }
  } while (own->wait == Wait::kWarp);
}

void RunBlock() {
  const std::vector<int> lanes = InOrder(kWarpSize);
  for (bool has_ended = false; !has_ended;) {
    for (const int warp : InOrder(blockDim.x / kWarpSize)) RunWarp(warp, lanes);
    for (unsigned thread = 0; thread < blockDim.x; thread += kWarpSize) {
      Require(fibres[thread].line == fibres->line, "a barrier was not reached by every warp");
    }
    has_ended = fibres->wait == Wait::kEnd;
  }
}

}  // namespace

void emulator::MeetBlock(int line) { Pause(Wait::kBlock, line); }

const uint64_t* emulator::MeetWarp(int line, unsigned mask, uint64_t value) {
  Require(mask == ~0u, "only whole warps are emulated");
  fibres[threadIdx.x].value = value;
  Pause(Wait::kWarp, line);
  return brought;
}

extern "C" {

int cuGetErrorString(int, const char** text) { return *text = "refused by the emulator", 0; }
int cuCtxGetCurrent(void** context) { return *context = &scheduler, 0; }
int cuStreamSynchronize(void*) { return 0; }
int cuMemcpyDtoHAsync_v2(void* to, void* from, size_t bytes, void*) { return !memcpy(to, from, bytes); }
int cuMemcpyHtoDAsync_v2(void* to, void* from, size_t bytes, void*) { return !memcpy(to, from, bytes); }

int cuModuleLoad(void** module, const char* file) { return !(*module = dlopen(file, RTLD_NOW)); }

int cuModuleGetFunction(void** function, void* module, const char* name) {
  return !(*function = dlsym(module, (std::string("Emulated") + name).c_str()));
}

int cuLaunchKernel(void (*function)(const void*), unsigned blocks, unsigned, unsigned,
                   unsigned threads, unsigned, unsigned, unsigned, void*, void** parameters, void**) {
  if (blocks == 0 || threads > kMostThreads || threads % kWarpSize) return 1;
  for (static unsigned started = 0; started < threads; ++started) Start(started);
  kernel = function, arguments = parameters[0], blockDim.x = threads;
  for (const int block : InOrder(blocks)) blockIdx.x = block, RunBlock();
  return 0;
}

}  // extern "C"

#include "driver.h"

#include <dlfcn.h>

#include <map>
#include <mutex>
#include <stdexcept>

namespace ssl_net::gpu {
namespace {

// Calls a function of the driver's API by name, and returns its status, which is 0 for success.
template <typename... Parameters>
int Try(const char* name, Parameters... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* const function = driver ? dlsym(driver, name) : nullptr;
  if (!function) throw std::runtime_error(std::string("NVIDIA's driver lacks ") + name);
  return reinterpret_cast<int (*)(Parameters...)>(function)(arguments...);
}

void Check(int status, const char* name) {
  if (status == 0) return;
  const char* text = nullptr;
  Try("cuGetErrorString", status, &text);
  throw std::runtime_error(std::string(name) + " failed: " + (text ? text : "unknown error"));
}

template <typename... Parameters>
void Call(const char* name, Parameters... arguments) {
  Check(Try(name, arguments...), name);
}

std::mutex mutex;
std::vector<std::string> kernel_files;
std::map<void*, void*> modules;  // By context, of which each GPU has one.

void* Module() {
  void* context = nullptr;
  Call("cuCtxGetCurrent", &context);
  const std::lock_guard lock(mutex);
  void*& module = modules[context];
  int status = 0;
  for (size_t i = 0; !module && i < kernel_files.size(); ++i) {
    void* loaded = nullptr;
    status = Try("cuModuleLoad", &loaded, kernel_files[i].c_str());
    if (status == 0) module = loaded;
  }
  Check(status, "cuModuleLoad");
  return module;
}

}  // namespace

void UseKernelFiles(std::vector<std::string> files) {
  const std::lock_guard lock(mutex);
  kernel_files = std::move(files);
}

bool HasKernelFiles() {
  const std::lock_guard lock(mutex);
  return !kernel_files.empty();
}

void Stream::Launch(const char* kernel, int64_t blocks, int threads, void* argument) const {
  if (blocks > INT32_MAX) throw std::invalid_argument("the batch is too large for one GPU call");
  void* function = nullptr;
  Call("cuModuleGetFunction", &function, Module(), kernel);
  Call("cuLaunchKernel", function, static_cast<unsigned>(blocks), 1u, 1u,
       static_cast<unsigned>(threads), 1u, 1u, /*shared bytes*/ 0u, handle, &argument,
       static_cast<void**>(nullptr));
}

void Stream::CopyToHost(void* to, const void* from, size_t bytes) const {
  if (bytes) Call("cuMemcpyDtoHAsync_v2", to, from, bytes, handle);
}

void Stream::CopyToDevice(void* to, const void* from, size_t bytes) const {
  if (bytes) Call("cuMemcpyHtoDAsync_v2", to, from, bytes, handle);
}

void Stream::Wait() const { Call("cuStreamSynchronize", handle); }

}  // namespace ssl_net::gpu

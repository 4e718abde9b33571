// Linked in place of the .cu files when the library is built without CUDA.
#include "../call.h"

void ssl_net::RunOnGpu(const Call&, void*, void*) {
  throw std::runtime_error("the ops were built without CUDA; run `ssl-net doctor`");
}

bool ssl_net_has_cuda() { return false; }

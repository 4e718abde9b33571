// Every op as one XLA custom call. Its attributes are `op`, the signature's name, and the Settings.
// On a GPU, a last result is the scratch memory.
#ifndef SSL_NET_KERNELS_XLA_HANDLERS_H_
#define SSL_NET_KERNELS_XLA_HANDLERS_H_

#include "xla/ffi/api/c_api.h"

extern "C" XLA_FFI_Error* ssl_net_cpu_handler(XLA_FFI_CallFrame* frame);
extern "C" XLA_FFI_Error* ssl_net_gpu_handler(XLA_FFI_CallFrame* frame);

#endif  // SSL_NET_KERNELS_XLA_HANDLERS_H_

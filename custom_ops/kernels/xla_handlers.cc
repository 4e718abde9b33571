#include "xla_handlers.h"

#include "call.h"
#include "xla/ffi/api/ffi.h"

namespace ssl_net {
namespace {

namespace ffi = xla::ffi;

Buffer Unwrap(const ffi::AnyBuffer& buffer) {
  const auto sizes = buffer.dimensions();
  return {buffer.untyped_data(), Shape(sizes.begin(), sizes.end())};
}

void Run(const Call& call, ffi::ThreadPool pool) {
  const auto schedule = [&](std::function<void()> work) { pool.Schedule(std::move(work)); };
  RunOnCpu(call, {static_cast<int>(pool.num_threads()), schedule});
}

void Run(const Call& call, void* stream) { RunOnGpu(call, call.outputs.back().data, stream); }

template <typename Device>
ffi::Error Handle(Device device, std::string_view op, bool squared, float tolerance, int32_t count,
                  ffi::RemainingArgs arguments, ffi::RemainingRets results) {
  try {
    std::vector<Buffer> inputs;
    for (size_t i = 0; i < arguments.size(); ++i) {
      inputs.push_back(Unwrap(*arguments.get<ffi::AnyBuffer>(i)));
    }
    Call call(SignatureOf(op), {squared, tolerance, count}, std::move(inputs));
    for (size_t i = 0; i < results.size(); ++i) {
      call.outputs.push_back(Unwrap(**results.get<ffi::AnyBuffer>(i)));
    }
    Run(call, device);
    return ffi::Error::Success();
  } catch (const std::invalid_argument& error) {
    return ffi::Error::InvalidArgument(error.what());
  } catch (const std::exception& error) {
    return ffi::Error::Internal(error.what());
  }
}

template <typename Context>
auto Binding() {
  return ffi::Ffi::Bind()
      .Ctx<Context>()
      .template Attr<std::string_view>("op")
      .template Attr<bool>("squared")
      .template Attr<float>("tolerance")
      .template Attr<int32_t>("count")
      .RemainingArgs()
      .RemainingRets();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(ssl_net_cpu_handler, Handle<ffi::ThreadPool>,
                              Binding<ffi::ThreadPool>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(ssl_net_gpu_handler, Handle<void*>,
                              Binding<ffi::PlatformStream<void*>>());

}  // namespace ssl_net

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

const char* ssl_net_describe(const char* op, int64_t batch, int64_t n, int64_t m, int count) {
  const ssl_net::Signature& signature = ssl_net::SignatureOf(op);
  const auto shapes = signature.OutputShapes({batch, n, m}, {false, 0, count});
  static thread_local std::string json;
  json = "[";
  for (size_t i = 0; i < shapes.size(); ++i) {
    json += signature.outputs[i].type == ssl_net::Type::kInt32 ? "[\"int32\"" : "[\"float32\"";
    for (const int64_t size : shapes[i]) json += ", " + std::to_string(size);
    json += "], ";
  }
  json += "[\"int32\", " + std::to_string(signature.ScratchSize({batch, n, m})) + ", 2]]";
  return json.c_str();
}

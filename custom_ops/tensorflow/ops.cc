// Registers each signature as a TensorFlow op, with kernels for the CPU, the GPU and XLA.
// One file, as the headers are slow to compile.
#include "../kernels/call.h"
#include "../kernels/xla_handlers.h"
#include "tensorflow/compiler/tf2xla/xla_op_kernel.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/shape_inference.h"
#include "tensorflow/core/platform/threadpool.h"
#include "tensorflow/core/util/port.h"
#include "xla/ffi/api/ffi.h"
#include "xla/stream_executor/stream.h"

namespace ssl_net {
namespace {

using tensorflow::OpKernel;
using tensorflow::OpKernelConstruction;
using tensorflow::OpKernelContext;
using tensorflow::Tensor;
using tensorflow::TensorShape;
using tensorflow::shape_inference::InferenceContext;

constexpr std::string_view kPrefix = "SslNet";
constexpr char kXlaTarget[] = "ssl_net";

// TensorFlow does not expect exceptions.
absl::Status Catching(const std::function<absl::Status()>& work) {
  try {
    return work();
  } catch (const std::invalid_argument& error) {
    return absl::InvalidArgumentError(error.what());
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

template <typename Node>
absl::Status ReadSettings(Node* node, Settings* settings) {
  TF_RETURN_IF_ERROR(node->GetAttr("squared", &settings->squared));
  TF_RETURN_IF_ERROR(node->GetAttr("tolerance", &settings->tolerance));
  return node->GetAttr("count", &settings->count);
}

Shape Dimensions(const TensorShape& shape) {
  const auto sizes = shape.dim_sizes();
  return {sizes.begin(), sizes.end()};
}

absl::Status InferShapes(const Signature& signature, InferenceContext* context) {
  Settings settings;
  TF_RETURN_IF_ERROR(ReadSettings(context, &settings));
  std::vector<Shape> shapes;
  for (int i = 0; i < context->num_inputs(); ++i) {
    const auto input = context->input(i);
    const bool has_rank = context->RankKnown(input);
    Shape& shape = shapes.emplace_back(
        has_rank ? context->Rank(input) : signature.inputs[i].shape.size(), kUnknownSize);
    for (size_t axis = 0; has_rank && axis < shape.size(); ++axis) {
      shape[axis] = context->Value(context->Dim(input, axis));
    }
  }
  int output = 0;
  for (const Shape& shape : signature.OutputShapes(signature.Check(shapes, settings), settings)) {
    std::vector<tensorflow::shape_inference::DimensionHandle> sizes;
    for (const int64_t size : shape) sizes.push_back(context->MakeDim(size));
    context->set_output(output++, context->MakeShape(sizes));
  }
  return absl::OkStatus();
}

template <typename Base>
class SignedKernel : public Base {
 protected:
  SignedKernel(OpKernelConstruction* context, bool on_gpu)
      : Base(context),
        signature_(SignatureOf(context->def().op().substr(kPrefix.size()))),
        on_gpu_(on_gpu) {
    OP_REQUIRES_OK(context, ReadSettings(context, &settings_));
  }

  const Signature& signature_;
  const bool on_gpu_;
  Settings settings_;
};

class Kernel : public SignedKernel<OpKernel> {
 public:
  Kernel(OpKernelConstruction* context, bool on_gpu) : SignedKernel(context, on_gpu) {}

  void Compute(OpKernelContext* context) override {
    OP_REQUIRES_OK(context, Catching([&] { return Run(context); }));
  }

 private:
  absl::Status Run(OpKernelContext* context) const {
    std::vector<Buffer> inputs;
    for (int i = 0; i < context->num_inputs(); ++i) {
      inputs.push_back({context->input(i).data(), Dimensions(context->input(i).shape())});
    }
    Call call(signature_, settings_, std::move(inputs));
    for (const Shape& shape : signature_.OutputShapes(call.sizes, settings_)) {
      Tensor* output;
      TF_RETURN_IF_ERROR(context->allocate_output(call.outputs.size(), TensorShape(shape), &output));
      call.outputs.push_back({output->data(), shape});
    }

    if (on_gpu_) {
      Tensor scratch;
      const TensorShape size({signature_.ScratchSize(call.sizes)});
      TF_RETURN_IF_ERROR(context->allocate_temp(tensorflow::DT_INT64, size, &scratch));
      const auto handle = context->op_device_context()->stream()->platform_specific_handle();
      RunOnGpu(call, scratch.data(), handle.stream);
    } else {
      const auto* pool = context->device()->tensorflow_cpu_worker_threads();
      const auto schedule = [pool](std::function<void()> work) { pool->workers->Schedule(work); };
      RunOnCpu(call, {pool->num_threads, schedule});
    }
    return absl::OkStatus();
  }
};

// Emits the custom call that xla_handlers.h describes.
class XlaKernel : public SignedKernel<tensorflow::XlaOpKernel> {
 public:
  XlaKernel(OpKernelConstruction* context, bool on_gpu) : SignedKernel(context, on_gpu) {}

  void Compile(tensorflow::XlaOpKernelContext* context) override {
    OP_REQUIRES_OK(context, Catching([&] { return Emit(context); }));
  }

 private:
  static xla::Shape RowMajor(Type type, const Shape& shape) {
    const auto element = type == Type::kInt32 ? xla::S32 : xla::F32;
    return xla::ShapeUtil::MakeShapeWithDescendingLayout(element, shape);
  }

  absl::Status Emit(tensorflow::XlaOpKernelContext* context) const {
    std::vector<xla::XlaOp> operands;
    std::vector<Shape> shapes;
    std::vector<xla::Shape> operand_shapes, result_shapes;
    for (int i = 0; i < context->num_inputs(); ++i) {
      operands.push_back(context->Input(i));
      shapes.push_back(Dimensions(context->InputShape(i)));
      operand_shapes.push_back(RowMajor(signature_.inputs[i].type, shapes[i]));
      // XLA pads such an input to its bound, and the kernel would take the padding for points.
      TF_ASSIGN_OR_RETURN(const xla::Shape seen, context->InputXlaShape(i));
      if (seen.is_dynamic()) {
        return absl::InvalidArgumentError("under XLA, the size of " + signature_.inputs[i].name +
                                          " may not depend on a tensor's values; pad it, and give "
                                          "lengths");
      }
    }
    const Sizes sizes = signature_.Check(shapes, settings_);
    for (const Shape& shape : signature_.OutputShapes(sizes, settings_)) {
      result_shapes.push_back(RowMajor(signature_.outputs[result_shapes.size()].type, shape));
    }
    if (on_gpu_) result_shapes.push_back(RowMajor(Type::kInt32, {signature_.ScratchSize(sizes), 2}));

    const std::string attributes = absl::StrFormat(
        R"({op = "%s", squared = %v, tolerance = %.9e : f32, count = %d : i32})", signature_.name,
        settings_.squared, settings_.tolerance, settings_.count);
    const xla::XlaOp results = xla::CustomCallWithLayout(
        context->builder(), kXlaTarget, operands, xla::ShapeUtil::MakeTupleShape(result_shapes),
        operand_shapes, attributes, false, {}, nullptr, xla::SCHEDULE_NONE,
        xla::API_VERSION_TYPED_FFI);
    for (int i = 0; i < context->num_outputs(); ++i) {
      context->SetOutput(i, xla::GetTupleElement(results, i));
    }
    return absl::OkStatus();
  }
};

void RegisterOp(const std::string& name, const Signature& signature) {
  const auto declared = [](const Argument& argument) {
    return argument.name + (argument.type == Type::kInt32 ? ": int32" : ": float");
  };
  tensorflow::register_op::OpDefBuilderWrapper op(name.c_str());
  for (const Argument& input : signature.inputs) op.Input(declared(input));
  for (const Argument& output : signature.outputs) op.Output(declared(output));
  op.Attr("squared: bool = false").Attr("tolerance: float = 0").Attr("count: int >= 0 = 0");
  op.SetShapeFn([&signature](InferenceContext* context) {
    return Catching([&] { return InferShapes(signature, context); });
  })();
}

// XLA's kernels go straight into the common registry too. XLA reads its own only once, which may
// have been before this library was loaded.
template <typename Class, bool kOnGpu>
void RegisterKernel(const std::string& name, const char* device) {
  tensorflow::kernel_factory::OpKernelRegistrar(
      tensorflow::KernelDefBuilder(name.c_str()).Device(device).Build(), name,
      [](OpKernelConstruction* context) -> OpKernel* { return new Class(context, kOnGpu); });
}

[[gnu::used]] const bool kRegistered = [] {
  const bool has_cuda = tensorflow::IsGoogleCudaEnabled();
  for (const Signature& signature : Signatures()) {
    const std::string name = std::string(kPrefix) + signature.name;
    RegisterOp(name, signature);
    RegisterKernel<Kernel, false>(name, "CPU");
    RegisterKernel<XlaKernel, false>(name, "XLA_CPU_JIT");
    if (has_cuda && HasCudaKernel(signature.name)) RegisterKernel<Kernel, true>(name, "GPU");
    if (has_cuda) RegisterKernel<XlaKernel, true>(name, "XLA_GPU_JIT");
  }
  using xla::ffi::Ffi;
  const XLA_FFI_Api* api = xla::ffi::GetXlaFfiApi();
  Ffi::RegisterStaticHandler(api, kXlaTarget, "Host", ssl_net_cpu_handler);
  if (has_cuda) Ffi::RegisterStaticHandler(api, kXlaTarget, "CUDA", ssl_net_gpu_handler);
  return true;
}();

}  // namespace
}  // namespace ssl_net

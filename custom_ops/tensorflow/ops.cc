// TensorFlow's view of the kernels: shapes, checks and threads. One file, as the headers are slow
// to compile.
#include <functional>

#include "../kernels/kernels.h"
#include "tensorflow/core/framework/op.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/shape_inference.h"
#include "tensorflow/core/platform/threadpool.h"

namespace ssl_net {
namespace {

using tensorflow::DEVICE_CPU;
using tensorflow::OpKernel;
using tensorflow::OpKernelConstruction;
using tensorflow::OpKernelContext;
using tensorflow::Tensor;
using tensorflow::shape_inference::InferenceContext;

constexpr int64_t kMaxPoints = 1 << 24;
constexpr int64_t kMaxMatchedPoints = 1 << 16;  // The auction's time is more than quadratic.
constexpr int kQueriesPerTask = 1024;

template <typename... Parts>
absl::Status Refuse(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// A (B, n, 3) input.
struct Clouds {
  const float* data;
  int64_t batch;
  int points;

  const float* operator[](int64_t item) const { return data + item * points * 3; }
};

absl::Status Read(OpKernelContext* context, const char* name, Clouds* clouds) {
  const Tensor* tensor;
  TF_RETURN_IF_ERROR(context->input(name, &tensor));
  if (tensor->dims() != 3 || tensor->dim_size(2) != 3 || tensor->dim_size(1) < 1 ||
      tensor->dim_size(1) > kMaxPoints) {
    return Refuse(name, " must have shape (batch, points, 3) with 1 to ", kMaxPoints,
                  " points, not ", tensor->shape().DebugString());
  }
  *clouds = {tensor->flat<float>().data(), tensor->dim_size(0),
             static_cast<int>(tensor->dim_size(1))};
  return absl::OkStatus();
}

absl::Status ReadPair(OpKernelContext* context, Clouds* a, Clouds* b) {
  TF_RETURN_IF_ERROR(Read(context, "a", a));
  TF_RETURN_IF_ERROR(Read(context, "b", b));
  if (a->batch != b->batch) {
    return Refuse("a and b must hold as many clouds, not ", a->batch, " and ", b->batch);
  }
  return absl::OkStatus();
}

template <typename T>
absl::Status Allocate(OpKernelContext* context, int output, const tensorflow::TensorShape& shape,
                      T** data) {
  Tensor* tensor;
  TF_RETURN_IF_ERROR(context->allocate_output(output, shape, &tensor));
  *data = tensor->flat<T>().data();
  return absl::OkStatus();
}

// Tasks differ widely in length, so the pool gets them one by one.
void InParallel(OpKernelContext* context, int64_t tasks, const std::function<void(int64_t)>& run) {
  using Pool = tensorflow::thread::ThreadPool;
  context->device()->tensorflow_cpu_worker_threads()->workers->ParallelFor(
      tasks, Pool::SchedulingParams(Pool::SchedulingStrategy::kFixedBlockSize, std::nullopt, 1),
      [&](int64_t begin, int64_t end) {
        for (int64_t task = begin; task < end; ++task) run(task);
      });
}

absl::Status OneIndexPerPoint(InferenceContext* c) {
  c->set_output(0, c->Matrix(c->Dim(c->input(0), 0), c->Dim(c->input(0), 1)));
  return absl::OkStatus();
}

class NearestNeighborsOp : public OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(OpKernelContext* context) override {
    Clouds a, b;
    int32_t* nearest;
    OP_REQUIRES_OK(context, ReadPair(context, &a, &b));
    OP_REQUIRES_OK(context, Allocate(context, 0, {a.batch, a.points}, &nearest));
    const int pieces = (a.points + kQueriesPerTask - 1) / kQueriesPerTask;
    InParallel(context, a.batch * pieces, [&](int64_t task) {
      const int64_t item = task / pieces;
      const int first = task % pieces * kQueriesPerTask;
      NearestNeighbors(a[item] + 3 * first, std::min(kQueriesPerTask, a.points - first), b[item],
                       b.points, nearest + item * a.points + first);
    });
  }
};

REGISTER_OP("SslNetNearestNeighbors")
    .Input("a: float")
    .Input("b: float")
    .Output("nearest: int32")
    .SetShapeFn(OneIndexPerPoint);
REGISTER_KERNEL_BUILDER(Name("SslNetNearestNeighbors").Device(DEVICE_CPU), NearestNeighborsOp);

class MatchOp : public OpKernel {
 public:
  using OpKernel::OpKernel;

  void Compute(OpKernelContext* context) override {
    Clouds a, b;
    int32_t* match;
    OP_REQUIRES_OK(context, ReadPair(context, &a, &b));
    OP_REQUIRES(context, a.points == b.points && a.points <= kMaxMatchedPoints,
                Refuse("EMD needs clouds of equal size, at most ", kMaxMatchedPoints,
                       " points; a has ", a.points, " and b has ", b.points));
    OP_REQUIRES_OK(context, Allocate(context, 0, {a.batch, a.points}, &match));
    InParallel(context, a.batch, [&](int64_t item) {
      MatchOneToOne(a[item], b[item], a.points, match + item * a.points);
    });
  }
};

REGISTER_OP("SslNetMatch")
    .Input("a: float")
    .Input("b: float")
    .Output("match: int32")
    .SetShapeFn(OneIndexPerPoint);
REGISTER_KERNEL_BUILDER(Name("SslNetMatch").Device(DEVICE_CPU), MatchOp);

class IcpOp : public OpKernel {
 public:
  explicit IcpOp(OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("max_rounds", &max_rounds_));
    OP_REQUIRES_OK(context, context->GetAttr("tolerance", &tolerance_));
  }

  void Compute(OpKernelContext* context) override {
    Clouds a, b;
    float *rotation, *translation;
    OP_REQUIRES_OK(context, ReadPair(context, &a, &b));
    OP_REQUIRES_OK(context, Allocate(context, 0, {a.batch, 3, 3}, &rotation));
    OP_REQUIRES_OK(context, Allocate(context, 1, {a.batch, 3}, &translation));
    InParallel(context, a.batch, [&](int64_t item) {
      IterativeClosestPoint(a[item], a.points, b[item], b.points, max_rounds_, tolerance_,
                            rotation + 9 * item, translation + 3 * item);
    });
  }

 private:
  int max_rounds_;
  float tolerance_;
};

REGISTER_OP("SslNetIcp")
    .Input("a: float")
    .Input("b: float")
    .Attr("max_rounds: int >= 0")
    .Attr("tolerance: float")
    .Output("rotation: float")
    .Output("translation: float")
    .SetShapeFn([](InferenceContext* c) {
      c->set_output(0, c->MakeShape({c->Dim(c->input(0), 0), 3, 3}));
      c->set_output(1, c->Matrix(c->Dim(c->input(0), 0), 3));
      return absl::OkStatus();
    });
REGISTER_KERNEL_BUILDER(Name("SslNetIcp").Device(DEVICE_CPU), IcpOp);

class FarthestPointSampleOp : public OpKernel {
 public:
  explicit FarthestPointSampleOp(OpKernelConstruction* context) : OpKernel(context) {
    OP_REQUIRES_OK(context, context->GetAttr("count", &count_));
  }

  void Compute(OpKernelContext* context) override {
    Clouds clouds;
    int32_t* chosen;
    OP_REQUIRES_OK(context, Read(context, "points", &clouds));
    OP_REQUIRES(context, count_ <= clouds.points,
                Refuse("cannot choose ", count_, " of ", clouds.points, " points"));
    for (int64_t item = 0; item < clouds.batch; ++item) {
      OP_REQUIRES(context, AllFinite(clouds[item], clouds.points),
                  Refuse("points must be finite, and cloud ", item, " is not"));
    }
    OP_REQUIRES_OK(context, Allocate(context, 0, {clouds.batch, count_}, &chosen));
    InParallel(context, clouds.batch, [&](int64_t item) {
      FarthestPointSample(clouds[item], clouds.points, count_, chosen + item * count_);
    });
  }

 private:
  int count_;
};

REGISTER_OP("SslNetFarthestPointSample")
    .Input("points: float")
    .Attr("count: int >= 1")
    .Output("chosen: int32")
    .SetShapeFn([](InferenceContext* c) {
      int count;
      TF_RETURN_IF_ERROR(c->GetAttr("count", &count));
      c->set_output(0, c->Matrix(c->Dim(c->input(0), 0), count));
      return absl::OkStatus();
    });
REGISTER_KERNEL_BUILDER(Name("SslNetFarthestPointSample").Device(DEVICE_CPU),
                        FarthestPointSampleOp);

}  // namespace
}  // namespace ssl_net

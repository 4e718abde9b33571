// What each op takes and gives. TensorFlow's ops, XLA's calls and every shape check come from here.
#ifndef SSL_NET_KERNELS_SIGNATURES_H_
#define SSL_NET_KERNELS_SIGNATURES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ssl_net {

using Shape = std::vector<int64_t>;
constexpr int64_t kUnknownSize = -1;

enum class Type { kFloat32, kInt32 };

// A shape has a letter an axis: B pairs, n points in `a`, m in `b`, k for Settings::count, or 3.
// L is B for an argument that is given, and 0 for one that is left out.
struct Argument {
  std::string name;
  Type type;
  std::string shape;
};

// Each op reads those that its signature mentions.
struct Settings {
  bool squared = false;
  float tolerance = 0;
  int count = 0;
};

struct Sizes {
  int64_t batch = kUnknownSize;
  int64_t n = kUnknownSize;
  int64_t m = kUnknownSize;
};

struct Signature {
  std::string name;
  std::vector<Argument> inputs, outputs;
  int64_t most_points;
  // Bytes that the CUDA kernel needs for each point of either cloud.
  int scratch_per_point;

  // Throws std::invalid_argument for shapes that do not fit.
  Sizes Check(const std::vector<Shape>& input_shapes, const Settings& settings) const;
  std::vector<Shape> OutputShapes(const Sizes& sizes, const Settings& settings) const;
  // The CUDA kernel's working memory, as a count of int64 values.
  int64_t ScratchSize(const Sizes& sizes) const;
};

const std::vector<Signature>& Signatures();
const Signature& SignatureOf(std::string_view name);

}  // namespace ssl_net

#endif  // SSL_NET_KERNELS_SIGNATURES_H_

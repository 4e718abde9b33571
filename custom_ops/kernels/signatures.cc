#include "signatures.h"

#include <algorithm>
#include <map>
#include <stdexcept>

namespace ssl_net {
namespace {

constexpr int64_t kMostPoints = 1 << 24;
// The time of these two is at least quadratic.
constexpr int64_t kMostMatchedPoints = 1 << 16;
constexpr int64_t kMostApproximatedPoints = 1 << 17;

Argument Floats(const char* name, const char* shape) { return {name, Type::kFloat32, shape}; }
Argument Ints(const char* name, const char* shape) { return {name, Type::kInt32, shape}; }

using Letters = std::map<char, int64_t>;

Letters LettersFor(const Sizes& sizes, const Settings& settings) {
  return {{'B', sizes.batch}, {'n', sizes.n}, {'m', sizes.m}, {'k', settings.count}, {'3', 3}};
}

Shape Spell(const std::string& pattern, const Letters& letters) {
  Shape shape;
  for (const char letter : pattern) shape.push_back(letters.at(letter == 'L' ? 'B' : letter));
  return shape;
}

std::string Text(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) {
    text += (text.empty() ? "" : ", ") + (size == kUnknownSize ? "any" : std::to_string(size));
  }
  return "(" + text + ")";
}

// Learns the letters that are still unknown, and says whether the others agree.
bool Fits(const std::string& pattern, const Shape& shape, Letters& letters) {
  if (shape.size() != pattern.size()) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == kUnknownSize || (pattern[axis] == 'L' && shape[axis] == 0)) continue;
    int64_t& size = letters.at(pattern[axis] == 'L' ? 'B' : pattern[axis]);
    if (size != kUnknownSize && size != shape[axis]) return false;
    size = shape[axis];
  }
  return true;
}

}  // namespace

// A pair with a coordinate that is not finite gets NaN in every float output.
const std::vector<Signature>& Signatures() {
  static const std::vector<Signature> signatures = {
      // Each point's nearest point in the other cloud, the first on a tie, and the distance to it,
      // `squared` or not. Points past a length get distance 0 and partner -1.
      {"NearestNeighbors",
       {Floats("a", "Bn3"), Floats("b", "Bm3"), Ints("a_lengths", "L"), Ints("b_lengths", "L")},
       {Floats("a_distances", "Bn"), Ints("a_partners", "Bn"), Floats("b_distances", "Bm"),
        Ints("b_partners", "Bm")},
       kMostPoints,
       12},
      // A permutation whose mean distance exceeds `bound`, and so the optimum, by at most
      // `tolerance` of itself or 1e-6 of the clouds' extent. The prices of b's points prove it.
      {"Match",
       {Floats("a", "Bn3"), Floats("b", "Bn3")},
       {Floats("distances", "Bn"), Ints("partners", "Bn"), Floats("bound", "B"),
        Floats("prices", "Bn")},
       kMostMatchedPoints,
       84},
      // The gradient of sum(weights * distances), for distances to partners, `squared` or not.
      {"DistanceGradient",
       {Floats("a", "Bn3"), Floats("b", "Bm3"), Floats("distances", "Bn"), Ints("partners", "Bn"),
        Floats("weights", "Bn")},
       {Floats("a_gradient", "Bn3"), Floats("b_gradient", "Bm3")},
       kMostPoints,
       0},
      {"ApproxMatch",
       {Floats("a", "Bn3"), Floats("b", "Bm3")},
       {Floats("cost", "B"), Floats("a_gradient", "Bn3"), Floats("b_gradient", "Bm3")},
       kMostApproximatedPoints,
       64},
      // The motion of a onto b after `count` rounds, or once the mean distance changes by less
      // than `tolerance`.
      {"Icp",
       {Floats("a", "Bn3"), Floats("b", "Bm3")},
       {Floats("rotation", "B33"), Floats("translation", "B3")},
       kMostPoints,
       0},
      // Point 0, then each time the point farthest from those chosen, the first on a tie.
      {"FarthestPointSample", {Floats("a", "Bn3")}, {Ints("chosen", "Bk")}, kMostPoints, 0},
  };
  return signatures;
}

const Signature& SignatureOf(std::string_view name) {
  for (const Signature& signature : Signatures()) {
    if (signature.name == name) return signature;
  }
  throw std::invalid_argument("there is no op " + std::string(name));
}

Sizes Signature::Check(const std::vector<Shape>& input_shapes, const Settings& settings) const {
  Letters letters = LettersFor({}, settings);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Argument& input = inputs[i];
    const Shape wanted = Spell(input.shape, letters);
    if (!Fits(input.shape, input_shapes.at(i), letters)) {
      throw std::invalid_argument(input.name + " must have shape " + Text(wanted) + ", not " +
                                  Text(input_shapes[i]));
    }
    const int64_t points = input.shape.back() == '3' ? input_shapes[i][1] : kUnknownSize;
    if (points == 0 || points > most_points) {
      throw std::invalid_argument(input.name + " must hold at least 1 point and at most " +
                                  std::to_string(most_points) + ", not " + std::to_string(points));
    }
  }
  return {letters['B'], letters['n'], letters['m']};
}

std::vector<Shape> Signature::OutputShapes(const Sizes& sizes, const Settings& settings) const {
  const Letters letters = LettersFor(sizes, settings);
  std::vector<Shape> shapes;
  for (const Argument& output : outputs) shapes.push_back(Spell(output.shape, letters));
  return shapes;
}

int64_t Signature::ScratchSize(const Sizes& sizes) const {
  const int64_t points = sizes.n + (sizes.m == kUnknownSize ? sizes.n : sizes.m);
  return (sizes.batch * points * scratch_per_point + 7) / 8;
}

}  // namespace ssl_net

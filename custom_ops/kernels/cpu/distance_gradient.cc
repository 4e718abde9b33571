#include <algorithm>

#include "../formulas.h"
#include "kernels.h"

namespace ssl_net::cpu {

void DistanceGradient(const Call& call, const Workers& workers) {
  const int64_t n = call.sizes.n, m = call.sizes.m;
  const bool squared = call.settings.squared;
  workers.ForEach(call.sizes.batch, 3 * (n + m), [&](int64_t pair) {
    const float* a = call.Floats("a") + 3 * pair * n;
    const float* b = call.Floats("b") + 3 * pair * m;
    const float* distances = call.Floats("distances") + pair * n;
    const int32_t* partners = call.Ints("partners") + pair * n;
    const float* weights = call.Floats("weights") + pair * n;
    float* a_gradient = call.Floats("a_gradient") + 3 * pair * n;
    float* b_gradient = call.Floats("b_gradient") + 3 * pair * m;

    std::fill_n(a_gradient, 3 * n, 0.0f);
    std::fill_n(b_gradient, 3 * m, 0.0f);
    for (int i = 0; i < n; ++i) {
      const int j = partners[i];
      if (j < 0 || j >= m) continue;
      for (int axis = 0; axis < 3; ++axis) {
        const float difference = a[3 * i + axis] - b[3 * j + axis];
        const float slope = Slope(difference, distances[i], weights[i], squared);
        a_gradient[3 * i + axis] = slope;
        b_gradient[3 * j + axis] -= slope;
      }
    }
  });
}

}  // namespace ssl_net::cpu

#include "fitmill/kernels/dots.h"

#include "fitmill/base/memory.h"
#include "fitmill/base/range.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dots.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

// Vectors are taken this many at a time, so that their sums hide each other's latency.
constexpr size_t kBlock = 4;

HWY_FLATTEN void pairwise_dots(const In vectors, size_t width, const Out out) {
  const size_t count = vectors.width / width;
  const size_t padded = round_up(count, kLanes);
  Buffer<float> storage(width * padded);
  float* const columns = storage.data();
  for (size_t row = 0; row < vectors.count; ++row) {
    std::copy_n(vectors[row] + (count - 1) * width, width, out[row] + pair_count(count));
    transpose(vectors[row], width, count, width, columns, padded);
    for (size_t first = 1; first < count; first += kBlock) {
      // A short last block repeats its last vector.
      const auto nth = [&](size_t b) { return std::min(first + b, count - 1); };
      for (size_t j = 0; j < nth(kBlock - 1); j += kLanes) {
        std::array<Vec, kBlock> dots{zero(), zero(), zero(), zero()};
        for (size_t k = 0; k < width; ++k) {
          const Vec others = AllLanes::load(columns + k * padded + j);
          HWY_UNROLL(4)
          for (size_t b = 0; b < kBlock; ++b) {
            dots[b] = hn::MulAdd(splat(vectors[row][nth(b) * width + k]), others, dots[b]);
          }
        }
        HWY_UNROLL(4)
        for (size_t b = 0; b < kBlock; ++b) {
          if (nth(b) > j) FirstLanes{nth(b) - j}.store(dots[b], out[row] + pair_count(nth(b)) + j);
        }
      }
    }
  }
}

HWY_FLATTEN void pairwise_dots_backward(const In vectors, size_t width, const In gradients,
                                        const Out vector_gradients) {
  const size_t count = vectors.width / width;
  for (size_t row = 0; row < vectors.count; ++row) {
    for_each_vector(width, [&](size_t k, auto lanes) {
      const float* const in = vectors[row] + k;
      float* const out = vector_gradients[row] + k;
      const float* pair = gradients[row];
      for (size_t i = 0; i < count; ++i) {
        const Vec vector = lanes.load(in + i * width);
        Vec sum = i + 1 == count ? lanes.load(gradients[row] + pair_count(count) + k) : zero();
        for (size_t j = 0; j < i; ++j) {
          const Vec gradient = splat(*pair++);
          sum = hn::MulAdd(gradient, lanes.load(in + j * width), sum);
          lanes.store(hn::MulAdd(gradient, vector, lanes.load(out + j * width)), out + j * width);
        }
        lanes.store(sum, out + i * width);
      }
    });
  }
}

}  // namespace
}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(pairwise_dots);
HWY_EXPORT(pairwise_dots_backward);

void pairwise_dots(In vectors, size_t width, Out out) {
  HWY_DYNAMIC_DISPATCH(pairwise_dots)(vectors, width, out);
}

void pairwise_dots_backward(In vectors, size_t width, In gradients, Out vector_gradients) {
  HWY_DYNAMIC_DISPATCH(pairwise_dots_backward)(vectors, width, gradients, vector_gradients);
}

}  // namespace fitmill::kernels
#endif

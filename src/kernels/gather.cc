#include "fitmill/kernels/gather.h"

#include "fitmill/base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gather.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {

HWY_FLATTEN void gather_rows(std::span<const float* const> rows, std::span<const Out> out) {
  constexpr size_t kRowsAhead = 32;
  size_t width = 0;
  for (const Out& run : out) width += run.width;
  const Buffer<float> zeros(width, 0.0F);
  // Indexed rather than branched on, because absent rows come at random.
  const auto row_or_zeros = [&, absent = zeros.data()](size_t n) {
    return std::array{rows[n], absent}[rows[n] == nullptr];
  };

  for (size_t n = 0; n < rows.size(); ++n) {
    if (n + kRowsAhead < rows.size()) prefetch(row_or_zeros(n + kRowsAhead), width * sizeof(float));
    const float* from = row_or_zeros(n);
    for (const Out run : out) {
      for_each_vector(run.width,
                      [&](size_t i, auto lanes) { lanes.store(lanes.load(from + i), run[n] + i); });
      from += run.width;
    }
  }
}

}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(gather_rows);

void gather_rows(std::span<const float* const> rows, std::span<const Out> out) {
  HWY_DYNAMIC_DISPATCH(gather_rows)(rows, out);
}

}  // namespace fitmill::kernels
#endif

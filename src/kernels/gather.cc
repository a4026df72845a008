#include "fitmill/kernels/gather.h"

#include "fitmill/base/memory.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gather.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void gather_rows(std::span<const float* const> rows, std::span<const Out> out) {
  // A block's rows stay in the L1 cache through all their runs, while the next block's arrive.
  constexpr size_t kBlock = 32;
  size_t width = 0;
  for (const Out& run : out) width += run.width;
  const std::vector<float> zeros(width);
  // Indexed rather than branched on, because absent rows come at random.
  const auto row_or_zeros = [rows, absent = zeros.data()](size_t n) {
    return std::array{rows[n], absent}[size_t{rows[n] == nullptr}];
  };

  std::array<const float*, kBlock> block{};
  for (size_t first = 0; first < rows.size(); first += kBlock) {
    const size_t count = std::min(kBlock, rows.size() - first);
    for (size_t n = 0; n < count; ++n) {
      block[n] = row_or_zeros(first + n);
      prefetch(row_or_zeros(std::min(first + n + kBlock, rows.size() - 1)), width * sizeof(float));
    }
    size_t offset = 0;
    for (const Out run : out) {
      for_each_vector_of_rows(0, count, run.width, [&](size_t n, size_t i, auto lanes) {
        lanes.store(lanes.load(block[n] + offset + i), run[first + n] + i);
      });
      offset += run.width;
    }
  }
}

}  // namespace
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

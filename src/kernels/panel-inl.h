// What both matrix products read their operands through. Highway includes this once for each
// target.
#if defined(FITMILL_KERNELS_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FITMILL_KERNELS_PANEL_INL_H
#undef FITMILL_KERNELS_PANEL_INL_H
#else
#define FITMILL_KERNELS_PANEL_INL_H
#endif

#include "fitmill/base/memory.h"
#include "fitmill/base/range.h"
#include "fitmill/kernels/matrix.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {

/// Copying a panel pays only if more rows than this will read it.
inline constexpr size_t kFewestRowsToPack = 12;

/// Part of a matrix or of its transpose, with each row readable in whole vectors. It is valid until
/// the thread's next call.
inline HWY_NOINLINE In panel_of(In matrix, bool transposed, Range rows, Range columns,
                                bool worth_packing) {
  const size_t width = round_up(columns.size(), kLanes);
  if (!transposed && !worth_packing && width == columns.size())
    return {matrix[rows.begin] + columns.begin, rows.size(), width, matrix.stride};
  thread_local Buffer<float> storage;
  storage.resize(rows.size() * width);
  float* const packed = storage.data();
  if (transposed) {
    transpose(matrix[columns.begin] + rows.begin, matrix.stride, columns.size(), rows.size(),
              packed, width);
  } else {
    for (size_t k = 0; k < rows.size(); ++k) {
      const float* const row = matrix[rows.begin + k] + columns.begin;
      for_each_vector(columns.size(), [&](size_t i, auto lanes) {
        __builtin_prefetch(row + 8 * matrix.stride + i);
        AllLanes::store(lanes.load(row + i), packed + k * width + i);
      });
    }
  }
  return {packed, rows.size(), width, width};
}

/// Cuts `width` columns into panels of at most `most` vectors. They are near-equal, because a
/// narrow last one would run slowly.
HWY_INLINE void for_each_panel(size_t width, size_t most, const auto& body) {
  const size_t vectors = divide_up(width, kLanes);
  const size_t panels = divide_up(vectors, most);
  for (size_t panel = 0; panel < panels; ++panel) {
    const Range span = nth_part(vectors, panels, panel);
    body(Range{span.begin * kLanes, std::min(span.end * kLanes, width)});
  }
}

/// ReLU if `floor` is zero. It keeps NaN.
HWY_INLINE Vec at_least(Vec value, Vec floor) {
  return hn::IfThenElse(value < floor, floor, value);
}

}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

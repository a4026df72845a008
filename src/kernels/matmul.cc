#include "fitmill/kernels/matmul.h"

#include <cmath>

#include "fitmill/base/memory.h"
#include "fitmill/base/range.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

// A tile of the result stays in registers. It is made from a few rows of A, read in place, and a
// panel of B, which is packed once and stays in the L2 cache while all of A passes by.
constexpr size_t kTileRows = 6;
constexpr size_t kTileVectors = HWY_REGISTERS >= 32 ? 4 : 2;
constexpr size_t kPanelDepth = 640;

struct Tile {
  const float* a;
  size_t a_row_step;
  size_t a_depth_step;
  In panel;
  size_t columns;
  /// What the sums start from: the bias (with a stride of 0), the sums so far, or null.
  In start;
  Out out;
  bool relu;
};

template <size_t kRows, size_t kVectors>
void multiply_tile(const Tile& tile, size_t first_row) {
  const FirstLanes last{tile.columns - (kVectors - 1) * kLanes};
  std::array<std::array<Vec, kVectors>, kRows> sums;
  HWY_UNROLL(8)
  for (size_t r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (size_t v = 0; v < kVectors; ++v) {
      if (tile.start.data == nullptr) {
        sums[r][v] = zero();
      } else {
        const float* const from = tile.start[first_row + r] + v * kLanes;
        sums[r][v] = v + 1 < kVectors ? AllLanes::load(from) : last.load(from);
      }
      __builtin_prefetch(tile.out[first_row + r] + v * kLanes, 1);
    }
  }

  const size_t row_step = tile.a_row_step;
  const size_t depth_step = tile.a_depth_step;
  const size_t panel_step = tile.panel.stride;
  const float* a = tile.a + first_row * row_step;
  const float* b = tile.panel.data;
  // The next tile's rows, if they follow these in memory, or else the next line of these columns.
  const float* ahead = a + (depth_step == 1 ? kRows * row_step : kCacheLine / sizeof(float));
  const size_t ahead_step = depth_step == 1 ? kRows : depth_step;
  for (size_t k = tile.panel.count; k > 0; --k) {
    __builtin_prefetch(ahead, 0, 2);
    std::array<Vec, kVectors> across;
    HWY_UNROLL(4)
    for (size_t v = 0; v < kVectors; ++v) across[v] = AllLanes::load(b + v * kLanes);
    HWY_UNROLL(8)
    for (size_t r = 0; r < kRows; ++r) {
      const Vec down = splat(a[r * row_step]);
      HWY_UNROLL(4)
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(down, across[v], sums[r][v]);
    }
    a += depth_step;
    b += panel_step;
    ahead += ahead_step;
  }

  const Out out = tile.out;
  const Vec floor = splat(tile.relu ? 0 : -INFINITY);
  HWY_UNROLL(8)
  for (size_t r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (size_t v = 0; v < kVectors; ++v) {
      const Vec value = hn::IfThenElse(sums[r][v] < floor, floor, sums[r][v]);  // Keeps NaN.
      float* const to = out[first_row + r] + v * kLanes;
      v + 1 < kVectors ? AllLanes::store(value, to) : last.store(value, to);
    }
  }
}

template <size_t kRows, size_t kVectors>
void multiply_panel(const Tile& tile, size_t row = 0) {
  if constexpr (kVectors > 1) {
    if (tile.columns <= (kVectors - 1) * kLanes) return multiply_panel<kRows, kVectors - 1>(tile);
  }
  for (; row + kRows <= tile.out.count; row += kRows) multiply_tile<kRows, kVectors>(tile, row);
  if constexpr (kRows > 1) {
    if (row < tile.out.count) multiply_panel<kRows - 1, kVectors>(tile, row);
  }
}

// Rows `depth` and columns `columns` of B, with each row readable in whole vectors.
In panel_of(In b, bool transposed, Range depth, Range columns, bool worth_packing) {
  const size_t width = round_up(columns.size(), kLanes);
  if (!transposed && !worth_packing && width == columns.size()) {
    return {b[depth.begin] + columns.begin, depth.size(), width, b.stride};
  }
  thread_local Buffer<float> storage(kPanelDepth * kTileVectors * kLanes);
  float* const packed = storage.data();
  if (transposed) {
    transpose(b[columns.begin] + depth.begin, b.stride, columns.size(), depth.size(), packed,
              width);
  } else {
    for (size_t k = 0; k < depth.size(); ++k) {
      const float* const row = b[depth.begin + k] + columns.begin;
      for_each_vector(columns.size(), [&](size_t i, auto lanes) {
        __builtin_prefetch(row + 8 * b.stride + i);
        AllLanes::store(lanes.load(row + i), packed + k * width + i);
      });
    }
  }
  return {packed, depth.size(), width, width};
}

void multiply_by_column(In a, const float* column, Out out, const MatmulOptions& options) {
  for (size_t row = 0; row < a.count; ++row) {
    Vec sums = zero();
    for_each_vector(a.width, [&](size_t k, auto lanes) {
      sums = hn::MulAdd(lanes.load(a[row] + k), lanes.load(column + k), sums);
    });
    const float sum = hn::ReduceSum(kFloats, sums) + (options.bias != nullptr ? *options.bias : 0);
    *out[row] = options.relu && sum < 0 ? 0 : sum;
  }
}

}  // namespace

void matmul(In a, In b, Out out, const MatmulOptions& options) {
  const size_t depth = options.transpose_a ? a.count : a.width;
  // Tiles would waste all lanes but one on a result of one column.
  if (out.width == 1 && !options.transpose_b && b.stride == 1) {
    if (!options.transpose_a) return multiply_by_column(a, b.data, out, options);
    if (out.count > 1 && out.stride == 1 && options.bias == nullptr) {
      return HWY_NAMESPACE::matmul({b.data, 1, depth, depth}, a,
                                   {out.data, 1, out.count, out.count}, {.relu = options.relu});
    }
  }

  // Near-equal panels, because a narrow last one would run slowly.
  const size_t vectors = divide_up(out.width, kLanes);
  const size_t panels = divide_up(vectors, kTileVectors);
  const size_t passes = std::max<size_t>(1, divide_up(depth, kPanelDepth));
  for (size_t pass = 0; pass < passes; ++pass) {
    const Range part = nth_part(depth, passes, pass);
    for (size_t panel = 0; panel < panels; ++panel) {
      const Range span = nth_part(vectors, panels, panel);
      const Range columns{span.begin * kLanes, std::min(span.end * kLanes, out.width)};
      const Out target = out.columns(columns.begin, columns.size());
      const In bias{options.bias == nullptr ? nullptr : options.bias + columns.begin};
      multiply_panel<kTileRows, kTileVectors>({
          .a = options.transpose_a ? a[part.begin] : a.data + part.begin,
          .a_row_step = options.transpose_a ? 1 : a.stride,
          .a_depth_step = options.transpose_a ? a.stride : 1,
          .panel = panel_of(b, options.transpose_b, part, columns, out.count > 2 * kTileRows),
          .columns = columns.size(),
          .start = pass == 0 ? bias : In{.data = target.data, .stride = target.stride},
          .out = target,
          .relu = options.relu && pass + 1 == passes,
      });
    }
  }
}

double saturate_multipliers(size_t rounds) {
  std::array<Vec, 12> sums;
  for (size_t i = 0; i < sums.size(); ++i) sums[i] = splat(i);
  for (size_t round = 0; round < rounds; ++round) {
    HWY_UNROLL(12)
    for (Vec& sum : sums) sum = hn::MulAdd(sum, splat(0.999F), splat(0.1F));
  }
  Vec total = zero();
  for (const Vec& sum : sums) total = total + sum;
  // The result depends on the sums, so the compiler must compute them.
  return hn::ReduceSum(kFloats, total) > 0 ? 2.0 * kLanes * sums.size() * rounds : 0;
}

}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(matmul);
HWY_EXPORT(saturate_multipliers);

void matmul(In a, In b, Out out, const MatmulOptions& options) {
  HWY_DYNAMIC_DISPATCH(matmul)(a, b, out, options);
}

double saturate_multipliers(size_t rounds) {
  return HWY_DYNAMIC_DISPATCH(saturate_multipliers)(rounds);
}

}  // namespace fitmill::kernels
#endif

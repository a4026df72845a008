#include "fitmill/kernels/matmul.h"

#include <cmath>

#include "kernels/sparse_matmul.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul.cc"
#include <hwy/foreach_target.h>

#include "kernels/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

// A tile of the result stays in registers. It is made from a few rows of A, read in place, and a
// panel of B, which is packed once and stays in the L2 cache while all of A passes by.
constexpr size_t kTileRows = 6;
constexpr size_t kTileVectors = HWY_REGISTERS >= 32 ? 4 : 2;
constexpr size_t kPanelDepth = 640;
constexpr size_t kLineFloats = kCacheLine / sizeof(float);

// How a tile goes through its rows of A.
enum class Walk : uint8_t { kAlongRows, kDownColumns };

struct Tile {
  In a;
  In panel;
  size_t columns;
  /// What the sums start from: the bias (with a stride of 0), the sums so far, or null.
  In start;
  Out out;
  bool relu;
};

template <Walk kWalk, size_t kRows, size_t kVectors>
HWY_INLINE void multiply_tile(const Tile& tile, size_t first_row) {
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

  const size_t row_step = kWalk == Walk::kDownColumns ? 1 : tile.a.stride;
  const auto add_products = [&](const float* a, const float* b) {
    std::array<Vec, kVectors> across;
    HWY_UNROLL(4)
    for (size_t v = 0; v < kVectors; ++v) across[v] = AllLanes::load(b + v * kLanes);
    HWY_UNROLL(8)
    for (size_t r = 0; r < kRows; ++r) {
      const Vec down = splat(a[r * row_step]);
      HWY_UNROLL(4)
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(down, across[v], sums[r][v]);
    }
  };

  const In panel = tile.panel;
  const size_t a_stride = tile.a.stride;
  const float* a = tile.a.data + first_row * row_step;
  const float* const next_tile = a + kRows * row_step;
  if constexpr (kWalk == Walk::kAlongRows) {
    for (size_t k = 0; k < panel.count; ++k) {
      __builtin_prefetch(next_tile + k * kRows, 0, 2);
      add_products(a + k, panel[k]);
    }
  } else {
    for (size_t k = 0; k < panel.count; ++k, a += a_stride) {
      // Each step reads a new line of A. The line beside it is for later tiles.
      __builtin_prefetch(a + 12 * a_stride + kRows - 1);
      __builtin_prefetch(a + kLineFloats, 0, 2);
      add_products(a, panel[k]);
    }
  }

  const Out out = tile.out;
  const Vec floor = splat(tile.relu ? 0 : -INFINITY);
  HWY_UNROLL(8)
  for (size_t r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (size_t v = 0; v < kVectors; ++v) {
      const Vec value = at_least(sums[r][v], floor);
      float* const to = out[first_row + r] + v * kLanes;
      v + 1 < kVectors ? AllLanes::store(value, to) : last.store(value, to);
    }
  }
}

template <Walk kWalk, size_t kRows, size_t kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_panel(const Tile& tile, size_t row = 0) {
  if constexpr (kVectors > 1) {
    if (tile.columns <= (kVectors - 1) * kLanes)
      return multiply_panel<kWalk, kRows, kVectors - 1>(tile);
  }
  for (; row + kRows <= tile.out.count; row += kRows)
    multiply_tile<kWalk, kRows, kVectors>(tile, row);
  if constexpr (kRows > 1) {
    if (row < tile.out.count) multiply_panel<kWalk, kRows - 1, kVectors>(tile, row);
  }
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

void matmul(In a, In b, Out out, const MatmulOptions& options) {
  const size_t depth = options.transpose_a ? a.count : a.width;
  // Tiles would waste all lanes but one on a result of one column.
  if (out.width == 1 && !options.transpose_b && b.stride == 1 && !options.accumulate) {
    if (!options.transpose_a) return multiply_by_column(a, b.data, out, options);
    if (out.count > 1 && out.stride == 1 && options.bias == nullptr) {
      return HWY_NAMESPACE::matmul({b.data, 1, depth, depth}, a,
                                   {out.data, 1, out.count, out.count}, {.relu = options.relu});
    }
  }

  if (kernels::matmul_skipping_zeros(a, b, out, options)) return;

  const size_t passes = std::max<size_t>(1, divide_up(depth, kPanelDepth));
  for (size_t pass = 0; pass < passes; ++pass) {
    const Range part = nth_part(depth, passes, pass);
    const In a_part = options.transpose_a ? In{.data = a[part.begin], .stride = a.stride}
                                          : a.columns(part.begin, part.size());
    const auto multiply = options.transpose_a
                              ? multiply_panel<Walk::kDownColumns, kTileRows, kTileVectors>
                              : multiply_panel<Walk::kAlongRows, kTileRows, kTileVectors>;
    for_each_panel(out.width, kTileVectors, [&](Range columns) {
      const Out target = out.columns(columns.begin, columns.size());
      const In bias{options.bias == nullptr ? nullptr : options.bias + columns.begin};
      const Tile tile{
          .a = a_part,
          .panel = panel_of(b, options.transpose_b, part, columns, out.count > kFewestRowsToPack),
          .columns = columns.size(),
          .start = pass == 0 && !options.accumulate
                       ? bias
                       : In{.data = target.data, .stride = target.stride},
          .out = target,
          .relu = options.relu && pass + 1 == passes,
      };
      multiply(tile, 0);
    });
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

}  // namespace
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

#include "kernels/sparse_matmul.h"

#include <bit>
#include <cmath>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse_matmul.cc"
#include <hwy/foreach_target.h>

#include "kernels/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

// Part of one row of the result stays in registers, and each nonzero value of A adds a row of B to
// it. That is a load for each multiply-add, so the block of B must stay in the L1 cache.
constexpr size_t kBlockDepth = 64;
constexpr size_t kMostVectors = kLanes == 16 ? 9 : 12;
// The sums of these stay in the L2 cache.
constexpr size_t kMostRows = 512;
// With fewer sums, each multiply-add would wait for the one before.
constexpr size_t kFewestVectors = 4;
constexpr double kHighestDensity = 0.6;

HWY_INLINE auto is_nonzero(Vec value) { return hn::Not(value == zero()); }

// The share of values that are not zero, in a few rows.
double density_of(In matrix) {
  constexpr size_t kSampledRows = 8;
  size_t nonzeros = 0;
  size_t all = 0;
  for (size_t row = 0; row < matrix.count; row += divide_up(matrix.count, kSampledRows)) {
    for_each_vector(matrix.width, [&](size_t i, auto lanes) {
      nonzeros += hn::CountTrue(kFloats, is_nonzero(lanes.load(matrix[row] + i)));
    });
    all += matrix.width;
  }
  return all == 0 ? 1 : static_cast<double>(nonzeros) / all;
}

Range nth_block(size_t depth, size_t block) {
  return {block * kBlockDepth, std::min(depth, (block + 1) * kBlockDepth)};
}

// Some rows of A, by block of its columns and then by row.
struct Nonzeros {
  /// A bit for each of a block's columns.
  Buffer<uint64_t> places;
  Buffer<float> values;

  void find(In a, bool transposed, Range rows, size_t depth) {
    places.resize(divide_up(depth, kBlockDepth) * rows.size());
    values.resize(depth * rows.size() + kLanes);
    size_t filled = 0;
    float* value = values.data();
    for (size_t block = 0; block * kBlockDepth < depth; ++block) {
      for (size_t first = rows.begin; first < rows.end; first += kBlockDepth) {
        const In part = panel_of(a, transposed, {first, std::min(rows.end, first + kBlockDepth)},
                                 nth_block(depth, block), /*worth_packing=*/false);
        for (size_t row = 0; row < part.count; ++row) {
          prefetch(part[row] + 8 * part.stride, kBlockDepth * sizeof(float));
          uint64_t bits = 0;
          for (size_t k = 0; k < part.width; k += kLanes) {
            const Vec some = AllLanes::load(part[row] + k);
            const auto live = is_nonzero(some);
            AllLanes::store(hn::Compress(some, live), value);
            value += hn::CountTrue(kFloats, live);
            bits |= hn::BitsFromMask(kFloats, live) << k;
          }
          places[filled++] = bits;
        }
      }
    }
  }
};

// `sums` has a row as wide as the panel for each of `places`. Returns the next block's values.
template <size_t kVectors = kMostVectors>
HWY_NOINLINE const float* add_block(std::span<const uint64_t> places, const float* values,
                                    const In panel, float* sums) {
  if constexpr (kVectors > 1) {
    if (panel.width < kVectors * kLanes)
      return add_block<kVectors - 1>(places, values, panel, sums);
  }
  for (size_t row = 0; row < places.size(); ++row, sums += kVectors * kLanes) {
    if (places[row] == 0) continue;
    std::array<Vec, kVectors> own;
    HWY_UNROLL(12)
    for (size_t v = 0; v < kVectors; ++v) own[v] = AllLanes::load(sums + v * kLanes);
    for (uint64_t left = places[row]; left != 0; left &= left - 1) {
      const float* const across = panel[std::countr_zero(left)];
      const Vec value = splat(*values++);
      HWY_UNROLL(12)
      for (size_t v = 0; v < kVectors; ++v)
        own[v] = hn::MulAdd(value, AllLanes::load(across + v * kLanes), own[v]);
    }
    HWY_UNROLL(12)
    for (size_t v = 0; v < kVectors; ++v) AllLanes::store(own[v], sums + v * kLanes);
  }
  return values;
}

// Calls `finish(rows, columns, sums)` for each part of a b + bias, which has `size` rows and
// columns.
void multiply(In a, In b, Out size, const MatmulOptions& options, const auto& finish) {
  thread_local Nonzeros nonzeros;
  thread_local Buffer<float> storage(kMostRows * kMostVectors * kLanes);
  const size_t depth = options.transpose_a ? a.count : a.width;
  const size_t passes = divide_up(size.count, kMostRows);
  for (size_t pass = 0; pass < passes; ++pass) {
    const Range rows = nth_part(size.count, passes, pass);
    nonzeros.find(a, options.transpose_a, rows, depth);
    for_each_panel(size.width, kMostVectors, [&](Range columns) {
      const Out sums{storage.data(), rows.size(), columns.size(), round_up(columns.size(), kLanes)};
      const float* const bias = options.bias;
      for (size_t row = 0; row < sums.count; ++row) {
        for_each_vector(sums.width, [&](size_t i, auto lanes) {
          AllLanes::store(bias == nullptr ? zero() : lanes.load(bias + columns.begin + i),
                          sums[row] + i);
        });
      }
      const float* values = nonzeros.values.data();
      for (size_t block = 0; block * kBlockDepth < depth; ++block) {
        const In panel = panel_of(b, options.transpose_b, nth_block(depth, block), columns,
                                  rows.size() > kFewestRowsToPack);
        values = add_block(std::span(nonzeros.places).subspan(block * rows.size(), rows.size()),
                           values, panel, sums.data);
      }
      finish(rows, columns, sums);
    });
  }
}

bool matmul_skipping_zeros(In a, In b, Out out, const MatmulOptions& options) {
  if (options.accumulate) return false;
  const Vec floor = splat(options.relu ? 0 : -INFINITY);
  const auto store = [&](Range rows, Range columns, In sums) {
    for (size_t row = 0; row < rows.size(); ++row) {
      float* const to = out[rows.begin + row] + columns.begin;
      prefetch<Access::kWrite>(to + 8 * out.stride, columns.size() * sizeof(float));
      for_each_vector(columns.size(), [&](size_t i, auto lanes) {
        lanes.store(at_least(AllLanes::load(sums[row] + i), floor), to + i);
      });
    }
  };

  const double of_a = out.width < kFewestVectors * kLanes ? 1 : density_of(a);
  // For a weight's gradient, either operand may have been through a ReLU.
  const bool may_swap = options.transpose_a && !options.transpose_b && options.bias == nullptr &&
                        out.count >= kFewestVectors * kLanes;
  const double of_b = may_swap ? density_of(b) : 1;
  if (std::min(of_a, of_b) > kHighestDensity) return false;
  if (of_a <= of_b) {
    multiply(a, b, out, options, store);
    return true;
  }
  multiply(b, a, {.count = out.width, .width = out.count}, options,
           [&](Range across, Range down, In sums) {
             store(down, across, panel_of(sums, true, {0, sums.width}, {0, sums.count}, true));
           });
  return true;
}

}  // namespace
}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(matmul_skipping_zeros);

bool matmul_skipping_zeros(In a, In b, Out out, const MatmulOptions& options) {
  return HWY_DYNAMIC_DISPATCH(matmul_skipping_zeros)(a, b, out, options);
}

}  // namespace fitmill::kernels
#endif

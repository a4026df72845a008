// Helpers that every kernel shares. Highway includes this once for each target.
#if defined(FITMILL_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FITMILL_KERNELS_SIMD_INL_H
#undef FITMILL_KERNELS_SIMD_INL_H
#else
#define FITMILL_KERNELS_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr size_t kLanes = hn::MaxLanes(kFloats);
using Vec = hn::Vec<decltype(kFloats)>;

HWY_INLINE Vec splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vec zero() { return hn::Zero(kFloats); }

struct AllLanes {
  [[nodiscard]] static HWY_INLINE Vec load(const float* from) { return hn::LoadU(kFloats, from); }
  static HWY_INLINE void store(Vec value, float* to) { hn::StoreU(value, kFloats, to); }
};

/// Stores the first `count` lanes, in runs of powers of two.
template <class Tag>
HWY_INLINE void store_by_halves(Tag tag, hn::Vec<Tag> value, float* to, size_t count) {
  if (count >= hn::MaxLanes(tag)) return hn::StoreU(value, tag, to);
  if constexpr (hn::MaxLanes(Tag()) > 1) {
    constexpr hn::Half<Tag> kHalf;
    constexpr size_t kHalfLanes = hn::MaxLanes(kHalf);
    store_by_halves(kHalf, hn::LowerHalf(kHalf, value), to, count);
    if (count > kHalfLanes)
      store_by_halves(kHalf, hn::UpperHalf(kHalf, value), to + kHalfLanes, count - kHalfLanes);
  }
}

/// Touches only the first `count` floats in memory. The other lanes load as zero.
struct FirstLanes {
  size_t count;

  [[nodiscard]] HWY_INLINE Vec load(const float* from) const {
    return hn::LoadN(kFloats, from, count);
  }
  HWY_INLINE void store(Vec value, float* to) const {
    // AVX2's masked store takes AMD's CPUs a dozen cycles.
    kLanes == 8 ? store_by_halves(kFloats, value, to, count)
                : hn::StoreN(value, kFloats, to, count);
  }
};

/// Much quicker than a masked access, and common: a linear weight is one float wide.
struct OneLane {
  static constexpr hn::CappedTag<float, 1> kOne{};

  [[nodiscard]] static HWY_INLINE Vec load(const float* from) {
    return hn::ZeroExtendResizeBitCast(kFloats, kOne, hn::LoadU(kOne, from));
  }
  static HWY_INLINE void store(Vec value, float* to) { *to = hn::GetLane(value); }
};

/// Calls `body(i, lanes)` for each vector of [0, count). `lanes` loads and stores just that part.
template <class Body>
HWY_INLINE void for_each_vector(size_t count, const Body& body) {
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, AllLanes{});
  if (i + 1 == count) {
    body(i, OneLane{});
  } else if (i < count) {
    body(i, FirstLanes{count - i});
  }
}

/// Calls `body(row, i, lanes)` for each vector of rows [first, end). Narrow rows are taken column
/// by column, which spares each its own loop.
template <class Body>
HWY_INLINE void for_each_vector_of_rows(size_t first, size_t end, size_t width, const Body& body) {
  if (width > 2 * kLanes) {
    for (size_t row = first; row < end; ++row)
      for_each_vector(width, [&](size_t i, auto lanes) { body(row, i, lanes); });
    return;
  }
  for_each_vector(width, [&](size_t i, auto lanes) {
    for (size_t row = first; row < end; ++row) body(row, i, lanes);
  });
}

/// Writes the transpose of a `rows` by `columns` matrix. Each output row is padded with zeros to
/// whole vectors.
HWY_INLINE void transpose(const float* in, size_t in_stride, size_t rows, size_t columns,
                          float* out, size_t out_stride) {
  for (size_t row = 0; row < rows; row += kLanes) {
    for_each_vector(columns, [&](size_t column, auto lanes) {
      std::array<Vec, kLanes> block;
      HWY_UNROLL(16)
      for (size_t i = 0; i < kLanes; ++i) {
        block[i] = row + i < rows ? lanes.load(in + (row + i) * in_stride + column) : zero();
      }
      // Each perfect shuffle rotates an element's (row, column) bits by one place.
      HWY_UNROLL(4)
      for (size_t span = 1; span < kLanes; span *= 2) {
        const std::array<Vec, kLanes> old = block;
        HWY_UNROLL(8)
        for (size_t i = 0; i < kLanes / 2; ++i) {
          block[2 * i] = hn::InterleaveWholeLower(kFloats, old[i], old[i + kLanes / 2]);
          block[2 * i + 1] = hn::InterleaveWholeUpper(kFloats, old[i], old[i + kLanes / 2]);
        }
      }
      HWY_UNROLL(16)
      for (size_t i = 0; i < kLanes; ++i) {
        if (column + i < columns) AllLanes::store(block[i], out + (column + i) * out_stride + row);
      }
    });
  }
}

/// Numbers in [0, 1) that depend only on `seed` and on their place, `first` onwards.
HWY_INLINE Vec uniform(uint64_t seed, size_t first) {
  constexpr hn::RebindToUnsigned<decltype(kFloats)> kWords;
  const auto word = [&](uint64_t value) { return hn::Set(kWords, static_cast<uint32_t>(value)); };
  // Chris Wellons's lowbias32 hash, with half of the seed added before each multiplication.
  auto x = hn::Iota(kWords, static_cast<uint32_t>(first)) + word(seed);
  x = (x ^ hn::ShiftRight<16>(x)) * word(0x7feb352d) + word(seed >> 32);
  x = (x ^ hn::ShiftRight<15>(x)) * word(0x846ca68b);
  x = hn::ShiftRight<8>(x ^ hn::ShiftRight<16>(x));
  return hn::ConvertTo(kFloats, hn::BitCast(hn::RebindToSigned<decltype(kFloats)>(), x)) *
         splat(0x1p-24F);
}

}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

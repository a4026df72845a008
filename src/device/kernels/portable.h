#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#define FITMILL_PORTABLE __device__ __forceinline__
#else
#define FITMILL_PORTABLE inline
#endif

/// A kernel is a struct whose call operator does one cell of its `grid()`. The same source runs on
/// a GPU, with a thread for each cell, and on the simulated device, one cell after another. All
/// that differs between the two is in this file.
namespace fitmill::device {

struct Grid {
  /// As `columns`: as many cells as can add up their values with `team_sum`.
  static constexpr int kTeam = -1;

  int64_t rows;
  int columns;
};

/// Four neighbouring columns, which is what a GPU's thread moves best at once.
struct alignas(16) Quad : std::array<float, 4> {
  [[nodiscard]] FITMILL_PORTABLE static Quad all(float value) {
    return {{value, value, value, value}};
  }
  [[nodiscard]] FITMILL_PORTABLE float sum() const {
    return data()[0] + data()[1] + data()[2] + data()[3];
  }
};

FITMILL_PORTABLE Quad operator+(Quad a, Quad b) {
  return {{a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]}};
}
FITMILL_PORTABLE Quad operator*(Quad a, Quad b) {
  return {{a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]}};
}
FITMILL_PORTABLE Quad operator*(Quad a, float factor) { return a * Quad::all(factor); }

constexpr int quads_in(int columns) { return (columns + 3) / 4; }

/// Up to four columns, from `first` on.
struct Columns {
  int first;
  int count;

  [[nodiscard]] constexpr Columns shifted(int by) const { return {first + by, count}; }
};

constexpr Columns nth_quad(int quad, int width) {
  return {4 * quad, std::min(4, width - 4 * quad)};
}

FITMILL_PORTABLE bool is_whole(const void* place, int count, size_t bytes) {
  return count == 4 && reinterpret_cast<uintptr_t>(place) % bytes == 0;
}

#ifdef __CUDACC__

inline constexpr int kTeamSize = 32;

/// Every cell of a team must call it.
template <class T>
FITMILL_PORTABLE T team_sum(T value) {
  for (int distance = kTeamSize / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

/// Returns the old value.
template <class T>
FITMILL_PORTABLE T atomic_add(T* sum, T term) {
  return atomicAdd(sum, term);
}

FITMILL_PORTABLE void atomic_add(float* sums, int count, Quad terms) {
#if __CUDA_ARCH__ >= 900
  if (is_whole(sums, count, sizeof(Quad))) {
    atomicAdd(reinterpret_cast<float4*>(sums), make_float4(terms[0], terms[1], terms[2], terms[3]));
    return;
  }
#endif
  for (int i = 0; i < 4; ++i) {
    if (i < count) atomicAdd(sums + i, terms[i]);
  }
}

/// Stores `value` if `expected` is there. Returns what was.
template <class T>
FITMILL_PORTABLE T compare_and_swap(T* place, T expected, T value) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, int>;
  return atomicCAS(reinterpret_cast<Word*>(place), Word(expected), Word(value));
}

FITMILL_PORTABLE uint16_t to_bf16(float value) {
  return __bfloat16_as_ushort(__float2bfloat16(value));
}

#else

inline constexpr int kTeamSize = 1;

template <class T>
T team_sum(T value) {
  return value;
}

template <class T>
T atomic_add(T* sum, T term) {
  const T old = *sum;
  *sum += term;
  return old;
}

inline void atomic_add(float* sums, int count, Quad terms) {
  for (int i = 0; i < count; ++i) sums[i] += terms[i];
}

template <class T>
T compare_and_swap(T* place, T expected, T value) {
  const T old = *place;
  if (old == expected) *place = value;
  return old;
}

inline uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

#endif

FITMILL_PORTABLE float from_bf16(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

/// A view of floats or of bf16 values, whose rows are `stride` apart.
struct Matrix {
  void* data = nullptr;
  int64_t rows = 0;
  int64_t stride = 0;
  int width = 0;
  bool is_bf16 = false;

  [[nodiscard]] constexpr int quads() const { return quads_in(width); }
  [[nodiscard]] constexpr Columns quad(int number) const { return nth_quad(number, width); }

  [[nodiscard]] FITMILL_PORTABLE float* floats(int64_t row, int column) const {
    return static_cast<float*>(data) + row * stride + column;
  }

  [[nodiscard]] FITMILL_PORTABLE float load(int64_t row, int column) const {
    return is_bf16 ? from_bf16(*halves(row, column)) : *floats(row, column);
  }

  FITMILL_PORTABLE void store(int64_t row, int column, float value) const {
    if (is_bf16) {
      *halves(row, column) = to_bf16(value);
    } else {
      *floats(row, column) = value;
    }
  }

  /// Zeros fill the places past `columns.count`.
  [[nodiscard]] FITMILL_PORTABLE Quad load(int64_t row, Columns columns) const {
    const auto [first, count] = columns;
    if (is_bf16 && is_whole(halves(row, first), count, sizeof(Halves))) {
      const Halves four = *reinterpret_cast<const Halves*>(halves(row, first));
      return {{from_bf16(four[0]), from_bf16(four[1]), from_bf16(four[2]), from_bf16(four[3])}};
    }
    if (!is_bf16 && is_whole(floats(row, first), count, sizeof(Quad)))
      return *reinterpret_cast<const Quad*>(floats(row, first));
    Quad values{};
    for (int i = 0; i < 4; ++i) values[i] = i < count ? load(row, first + i) : 0;
    return values;
  }

  FITMILL_PORTABLE void store(int64_t row, Columns columns, Quad values) const {
    const auto [first, count] = columns;
    if (is_bf16 && is_whole(halves(row, first), count, sizeof(Halves))) {
      *reinterpret_cast<Halves*>(halves(row, first)) = {
          {to_bf16(values[0]), to_bf16(values[1]), to_bf16(values[2]), to_bf16(values[3])}};
    } else if (!is_bf16 && is_whole(floats(row, first), count, sizeof(Quad))) {
      *reinterpret_cast<Quad*>(floats(row, first)) = values;
    } else {
      for (int i = 0; i < 4; ++i) {
        if (i < count) store(row, first + i, values[i]);
      }
    }
  }

  /// For floats alone.
  FITMILL_PORTABLE void add(int64_t row, Columns columns, Quad terms) const {
    atomic_add(floats(row, columns.first), columns.count, terms);
  }

 private:
  struct alignas(8) Halves : std::array<uint16_t, 4> {};

  [[nodiscard]] FITMILL_PORTABLE uint16_t* halves(int64_t row, int column) const {
    return static_cast<uint16_t*>(data) + row * stride + column;
  }
};

/// The number in [0, 1) that the CPU's kernels draw for this seed and place.
FITMILL_PORTABLE float uniform(uint64_t seed, uint64_t place) {
  auto x = static_cast<uint32_t>(place + seed);
  x = (x ^ x >> 16) * 0x7feb352dU + static_cast<uint32_t>(seed >> 32);
  x = (x ^ x >> 15) * 0x846ca68bU;
  return ((x ^ x >> 16) >> 8) * 0x1p-24F;
}

}  // namespace fitmill::device

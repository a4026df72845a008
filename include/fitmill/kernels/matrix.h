#pragma once
#include <type_traits>

#include <cstddef>

/// SIMD loops over plain arrays. Each runs on the calling thread, with the best instructions that
/// the CPU has, and gives the same bits whatever the alignment of its arrays.
namespace fitmill::kernels {

/// A view of floats whose rows are `stride` apart.
template <class T>
struct Rows {
  T* data = nullptr;
  size_t count = 0;
  size_t width = 0;
  size_t stride = 0;

  T* operator[](size_t row) const { return data + row * stride; }

  // NOLINTNEXTLINE(misc-explicit-constructor): as a pointer converts to one to const.
  operator Rows<const T>() const
    requires(!std::is_const_v<T>)
  {
    return {data, count, width, stride};
  }

  [[nodiscard]] Rows columns(size_t first, size_t column_count) const {
    return {data + first, count, column_count, stride};
  }
};

using In = Rows<const float>;
using Out = Rows<float>;

}  // namespace fitmill::kernels

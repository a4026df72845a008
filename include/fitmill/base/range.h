#pragma once

#include <cstddef>

namespace fitmill {

/// The indices in [begin, end).
struct Range {
  size_t begin = 0;
  size_t end = 0;

  [[nodiscard]] constexpr size_t size() const { return end - begin; }
  [[nodiscard]] constexpr bool contains(size_t index) const {
    return begin <= index && index < end;
  }
};

constexpr size_t divide_up(size_t count, size_t unit) { return (count + unit - 1) / unit; }
constexpr size_t round_up(size_t count, size_t unit) { return divide_up(count, unit) * unit; }

/// One of `parts` consecutive ranges that cover [0, count) and differ in size by at most one.
constexpr Range nth_part(size_t count, size_t parts, size_t part) {
  return {count * part / parts, count * (part + 1) / parts};
}

constexpr Range nth_part(Range whole, size_t parts, size_t part) {
  const Range own = nth_part(whole.size(), parts, part);
  return {whole.begin + own.begin, whole.begin + own.end};
}

}  // namespace fitmill

#pragma once

#include <cstdint>
#include <string_view>

#include "fitmill/base/text.h"
#include "fitmill/features/raw_rows.h"

namespace fitmill {

/// A 64-bit hash of a key space and a value. Bundles store keys, so the hashes never change.
using Key = uint64_t;

/// The one spelling of a value: `7.0` is `7`. `007`, `1e5` and `1.10` stay as they are.
constexpr std::string_view canonical(std::string_view value) {
  if (!value.ends_with('0')) return value;
  size_t point = value.size() - 1;
  while (point > 0 && value[point] == '0') --point;
  if (value[point] != '.') return value;
  const size_t first = value[0] == '-' ? 1 : 0;
  if (point == first || (value[first] == '0' && point > first + 1)) return value;
  for (size_t i = first; i < point; ++i) {
    if (!is_digit(value[i])) return value;
  }
  return value.substr(0, point);
}

/// Keeps equal values of different columns apart.
class KeySpace {
 public:
  explicit KeySpace(std::string_view name);

  /// `value` is trimmed. Empty text is the missing value, which has a key like any other.
  [[nodiscard]] Key of_text(std::string_view value) const;

  /// `of_text` for the first `count` cells, written `stride` apart.
  void of_column(TextColumn cells, size_t count, Key* out, size_t stride) const;

  /// For what has no text: a bin of a number, or its bits. `kind` keeps such uses apart.
  [[nodiscard]] Key of_code(uint64_t kind, uint64_t code) const;

 private:
  uint64_t seed_;
};

}  // namespace fitmill

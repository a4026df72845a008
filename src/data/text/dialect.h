#pragma once

#include <cstdint>
#include <string_view>

#include "fitmill/features/raw_rows.h"

namespace fitmill {

enum class DecimalMark : uint8_t {
  kPoint,
  /// Points then separate thousands.
  kComma,
  /// Either mark, and no separators of thousands.
  kEither,
};

/// How delimited text is written. A quote counts only at the start of a cell, as in RFC 4180.
struct Dialect {
  char delimiter = ',';
  char newline = '\n';
  bool quotes = true;
  DecimalMark decimal = DecimalMark::kPoint;

  /// The size, with its newline, of the row that `text` starts with, or npos if it does not end.
  [[nodiscard]] size_t row_size(std::string_view text) const;

  /// Adds the row's cells, without their quotes and with decimal points, and returns how many.
  size_t split(std::string_view row, TextTable& out) const;
};

}  // namespace fitmill

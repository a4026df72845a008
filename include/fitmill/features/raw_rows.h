#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "fitmill/base/error.h"
#include "fitmill/base/memory.h"
#include "fitmill/base/text.h"

namespace fitmill {

/// A view of one column of a TextTable.
struct TextColumn {
  const char* text = nullptr;
  const uint32_t* starts = nullptr;
  size_t stride = 0;

  /// The cell, trimmed. Its first byte can be read even if it is empty.
  std::string_view operator[](size_t row) const {
    const uint32_t* const start = starts + row * stride;
    const std::string_view cell(text + start[0], start[1] - start[0] - 1);
    // One branch, rarely taken: empty cells come at random.
    const size_t filled = cell.empty() ? 0 : 1;
    const char* const first = cell.data();
    const size_t spaces = size_t{is_space(*first)} | size_t{is_space(first[cell.size() - filled])};
    return (filled & spaces) != 0 ? trim(cell) : cell;
  }
};

/// Cells of text, row by row. One spare byte follows each, as a separator does in a file.
struct TextTable {
  Buffer<char> text;
  /// Where each cell starts, and then where the text ends.
  Buffer<uint32_t> starts = {0};

  void clear();
  void add(std::string_view cell);

  [[nodiscard]] size_t cell_count() const { return starts.size() - 1; }

  /// Column `index`, where each row has `width` cells. Valid until the table changes.
  [[nodiscard]] TextColumn column(size_t index, size_t width) const {
    return {text.data(), starts.data() + std::min(index, cell_count()), width};
  }
};

/// A view of rows that are lists of (id, value), as in a libsvm file.
struct SparseRows {
  /// Where each row's entries start, and then where the last ends.
  std::span<const uint32_t> starts;
  TextColumn ids;
  std::span<const float> values;
};

/// Rows as a reader gives them to the encoder.
struct RawRows {
  size_t count = 0;
  /// In the order that they were asked for.
  std::vector<TextColumn> columns;
  SparseRows sparse;
  /// Where a row came from, for errors.
  std::function<Location(size_t row)> locate;
};

}  // namespace fitmill

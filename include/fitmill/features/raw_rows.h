#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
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
  /// The bytes between a cell's end and the next start.
  uint32_t gap = 1;

  /// The cell, trimmed.
  std::string_view operator[](size_t row) const {
    const uint32_t* const start = starts + row * stride;
    return trim({text + start[0], start[1] - start[0] - gap});
  }

  struct Peek {
    /// The first eight bytes, with zeros past the cell's end, and a mask of those within it.
    uint64_t word;
    uint64_t mask;
    size_t size;
  };

  /// The start of the cell as it stands, for code that cannot afford a branch on its length.
  [[nodiscard]] Peek peek(size_t row) const {
    const uint32_t* const start = starts + row * stride;
    const size_t size = start[1] - start[0] - gap;
    uint64_t word = 0;
    std::memcpy(&word, text + start[0], sizeof(word));
    const uint64_t mask = kMasks[std::min(size, sizeof(word))];
    return {word & mask, mask, size};
  }

  static constexpr std::array<uint64_t, 9> kMasks{
      0,           0xff,         0xffff,         0xffffff,
      0xffffffff,  0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
      ~uint64_t{0}};
};

/// Cells of text, row by row. One spare byte follows each, as a separator does in a file.
class TextTable {
 public:
  /// Where each cell starts, and then where the text ends.
  Buffer<uint32_t> starts = {0};

  [[nodiscard]] std::string_view text() const { return {text_.data(), text_.size() - kSlack}; }

  /// Sets the size of the text, and returns it to be written.
  std::span<char> resize(size_t size) {
    text_.resize(size + kSlack);
    return {text_.data(), size};
  }

  void clear();
  void add(std::string_view cell);

  [[nodiscard]] size_t cell_count() const { return starts.size() - 1; }

  /// Column `index`, where each row has `width` cells. Valid until the table changes.
  [[nodiscard]] TextColumn column(size_t index, size_t width) const {
    return {text_.data(), starts.data() + std::min(index, cell_count()), width};
  }

 private:
  /// What `TextColumn::peek` may read past the end.
  static constexpr size_t kSlack = sizeof(uint64_t);

  Buffer<char> text_ = Buffer<char>(kSlack);
};

/// A view of rows that are lists of (id, value), as in a libsvm file.
struct SparseRows {
  /// Where each row's entries start, and then where the last ends.
  std::span<const uint32_t> starts;
  TextColumn ids;
  std::span<const float> values;
  /// For each entry of libffm rows, its field.
  std::span<const uint32_t> fields;
};

/// Rows as a reader gives them to the encoder.
struct RawRows {
  size_t count = 0;
  /// In the order that they were asked for.
  std::vector<TextColumn> columns;
  SparseRows sparse;
  /// The values of rows that are arrays.
  std::span<const float> dense;
  /// Where a row came from, for errors.
  std::function<Location(size_t row)> locate;
};

}  // namespace fitmill

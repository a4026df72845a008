#pragma once

#include <array>
#include <string>

#include "data/format.h"

// Parquet, Arrow, JSON Lines and TFRecord are decoded once, into blocks of cells. A cell is the
// text that a CSV file would have, which is what makes one rule for values in all formats.
namespace fitmill {

/// One column of a block that is being made.
struct BlockColumn {
  std::string text;
  /// Where each cell starts in `text`, and then where the last ends.
  std::array<uint32_t, kChunkRows + 1> starts{};
  uint32_t count = 0;

  /// Makes what has been added to `text` the cell of `row`. Rows that were passed over are empty.
  void end_cell(uint32_t row) {
    pad_to(row);
    starts[++count] = text.size();
  }
  void pad_to(uint32_t rows) {
    for (; count < rows; ++count) starts[count + 1] = starts[count];
  }
  void cut_to(uint32_t rows) {
    count = std::min(count, rows);
    text.resize(starts[count]);
  }
};

/// Sets `out` to the bytes of a block, and empties `columns`. `lines` has a number for each row.
void write_block(std::span<BlockColumn> columns, std::span<const uint32_t> lines,
                 Buffer<char>& out);

/// A view of the bytes of a block, which can be read past their end as a TextTable's can.
class BlockView {
 public:
  explicit BlockView(const char* bytes) : bytes_(bytes) {}

  [[nodiscard]] uint32_t rows() const { return word(0); }
  [[nodiscard]] uint32_t line_of(size_t row) const { return word(kLines + row); }

  /// Writes where the cells start to `starts`, which has room for one more than the rows. A column
  /// that the block lacks has empty cells.
  TextColumn column(size_t index, uint32_t* starts) const;

 private:
  static constexpr size_t kLines = 2;

  [[nodiscard]] uint32_t word(size_t index) const;

  const char* bytes_;
};

}  // namespace fitmill

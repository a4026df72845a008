// A block starts with words of 32 bits: its rows, its columns, each row's line, and where each
// column starts and then the last ends. A column is the size of a length, its cells' lengths, and
// their text. One whose cells are all empty has no bytes.

#include "data/records/block.h"

#include <cstring>

namespace fitmill {
namespace {

template <class Length>
char* write_lengths(const BlockColumn& column, char* out) {
  std::array<Length, kChunkRows> lengths;  // NOLINT(*-member-init): written next.
  for (size_t row = 0; row < kChunkRows; ++row)
    lengths[row] = column.starts[row + 1] - column.starts[row];
  *out++ = sizeof(Length);
  return static_cast<char*>(mempcpy(out, lengths.data(), column.count * sizeof(Length)));
}

template <class Length>
const char* read_lengths(const char* bytes, size_t rows, uint32_t* starts) {
  uint32_t end = starts[0] = 0;
  for (size_t row = 0; row < rows; ++row) {
    Length length = 0;
    std::memcpy(&length, bytes + row * sizeof(Length), sizeof(Length));
    starts[row + 1] = end += length;
  }
  return bytes + rows * sizeof(Length);
}

bool has_long_cell(const BlockColumn& column) {
  uint32_t bits = 0;
  for (size_t row = 0; row < column.count; ++row)
    bits |= column.starts[row + 1] - column.starts[row];
  return bits > UINT8_MAX;
}

}  // namespace

void write_block(std::span<BlockColumn> columns, std::span<const uint32_t> lines,
                 Buffer<char>& out) {
  std::vector<uint32_t> words{static_cast<uint32_t>(lines.size()),
                              static_cast<uint32_t>(columns.size())};
  words.insert(words.end(), lines.begin(), lines.end());
  const size_t header = (words.size() + columns.size() + 1) * sizeof(uint32_t);
  size_t most = header;
  for (const BlockColumn& column : columns)
    most += column.text.empty() ? 0 : 1 + lines.size() * sizeof(uint32_t) + column.text.size();
  out.resize(most);

  char* end = out.data() + header;
  for (BlockColumn& column : columns) {
    words.push_back(end - out.data());
    if (!column.text.empty()) {
      column.pad_to(lines.size());
      end = has_long_cell(column) ? write_lengths<uint32_t>(column, end)
                                  : write_lengths<uint8_t>(column, end);
      end = std::ranges::copy(column.text, end).out;
    }
    column.cut_to(0);
  }
  words.push_back(end - out.data());
  std::memcpy(out.data(), words.data(), header);
  out.resize(words.back());
}

uint32_t BlockView::word(size_t index) const {
  uint32_t value = 0;
  std::memcpy(&value, bytes_ + index * sizeof(value), sizeof(value));
  return value;
}

TextColumn BlockView::column(size_t index, uint32_t* starts) const {
  const size_t entry = kLines + rows() + index;
  if (index >= word(1) || word(entry) == word(entry + 1)) {
    std::fill_n(starts, rows() + 1, 0);
    return {bytes_, starts, 1, 0};
  }
  const char* const start = bytes_ + word(entry);
  return {*start == 1 ? read_lengths<uint8_t>(start + 1, rows(), starts)
                      : read_lengths<uint32_t>(start + 1, rows(), starts),
          starts, 1, 0};
}

}  // namespace fitmill

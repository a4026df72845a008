#pragma once

#include <unordered_map>

#include "data/opener.h"
#include "data/records/block.h"

namespace fitmill {

/// What decoding has shown of a column.
struct ColumnFacts {
  std::string name;
  bool is_wanted = true;
  /// A bit for each CellType that it has held.
  uint8_t types = 0;
  /// Whether it has held an object, whose members are columns of their own.
  bool has_members = false;
  /// What it holds that cannot be a cell, such as "maps".
  std::string obstacle;

  void note(CellType type) { types |= 1 << static_cast<int>(type); }
};

/// Some consecutive records of a file, decoded.
struct Piece {
  /// Lines within its blocks count from this.
  uint64_t first_line = 0;
  std::vector<Chunk> chunks;
  std::vector<Rejection> rejections;
  uint64_t checksum = 0;
};

/// Writes pieces to a spool, one after another. Each thread has one.
class PieceWriter {
 public:
  /// Both must outlive it.
  PieceWriter(Spool& spool, const ColumnFilter& wanted) : spool_(spool), wanted_(wanted) {}

  /// `expansion` is the file's.
  void begin(uint32_t file, const std::string& path, Expansion& expansion);
  void start_at(uint64_t line) { piece_.first_line = line; }
  Piece finish(bool keeps_rows);

  /// A column's number in this piece. It is quickest if each row names them in one order.
  size_t column(std::string_view name) {
    const size_t guess = successors_[last_];
    if (guess < facts_.size() && facts_[guess].name == name) [[likely]] {
      last_ = guess + 1;
      return guess;
    }
    return find_column(name);
  }

  [[nodiscard]] std::span<const ColumnFacts> facts() const { return facts_; }
  ColumnFacts& facts(size_t column) { return facts_[column]; }

  /// These serve a decoder that knows its columns, and fills a block column by column.
  void declare(std::span<const ColumnFacts> columns);
  BlockColumn& cells(size_t column) { return columns_[column]; }
  void end_block(uint64_t first_line, size_t rows);

  /// And these serve one that goes row by row. It adds a cell's text to what `start_cell` returns,
  /// which throws if the row has that column already.
  std::string& start_cell(size_t column) {
    if (columns_[column].count > lines_.size()) [[unlikely]]
      throw Error("this row has {} twice", quote(facts_[column].name));
    return columns_[column].text;
  }
  void end_cell(size_t column) { columns_[column].end_cell(lines_.size()); }
  void end_row(uint64_t line);
  void reject_row(uint64_t line, Error error, std::string_view text);

 private:
  size_t find_column(std::string_view name);
  void flush();

  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Spool& spool_;
  const ColumnFilter& wanted_;
  uint32_t file_ = 0;
  std::string path_;
  Expansion* expansion_ = nullptr;
  Piece piece_;
  std::vector<ColumnFacts> facts_;
  /// There may be more of these than of columns, for their memory to be used again.
  std::vector<BlockColumn> columns_;
  std::unordered_map<std::string, size_t, NameHash, std::equal_to<>> numbers_;
  /// The column that came first, and the one that came after each.
  std::vector<size_t> successors_;
  size_t last_ = 0;
  /// The columns that there were before this row.
  size_t settled_ = 0;
  std::vector<uint32_t> lines_;
  Buffer<char> block_;
};

}  // namespace fitmill

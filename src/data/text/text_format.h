#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "data/format.h"

namespace fitmill {

/// Where a file's rows start, past any byte order mark, title and header.
struct Body {
  uint64_t offset = 0;
  uint64_t line = 1;
  char newline = '\n';
  /// The first line that was taken for a title, if any was.
  std::string title;
};

/// How one text file is cut into rows, and its rows into cells. Thread-safe.
class TextFormat : public Format {
 public:
  TextFormat(Schema schema, Body body) : Format(std::move(schema)), body_(std::move(body)) {}

  void read(const FileInfo& info, const Chunk& chunk, std::span<const size_t> columns,
            ChunkScratch& scratch, RawRows& out) const final;
  void expect(const FileInfo& info, const Chunk& chunk, ChunkScratch& scratch) const final;
  [[nodiscard]] uint64_t line_of(const FileInfo& info, const Chunk& chunk, size_t row) const final;
  [[nodiscard]] std::vector<Chunk> split(const FileInfo& info, const Chunk& chunk) const final;
  [[nodiscard]] std::string text_of(const FileInfo& info, const Chunk& row) const final;
  [[nodiscard]] bool is_cut_off(const FileInfo& info, const Chunk& row) const final;

  [[nodiscard]] const Body& body() const { return body_; }

  /// The size, with its newline, of the row that `text` starts with, or npos if it does not end.
  /// A line with no double quote in it is always a whole row.
  [[nodiscard]] virtual size_t row_size(std::string_view text) const = 0;

  /// Whether a row holds no data, and so is not counted.
  [[nodiscard]] virtual bool is_blank(std::string_view row) const = 0;

  /// Sets the count, the sparse entries and the `columns` of `out`. `text` ends in a newline.
  /// Throws at a bad row.
  virtual void parse(const std::string& path, const Chunk& chunk, ChunkText& text,
                     std::span<const size_t> columns, RawRows& out) const = 0;

  /// Calls `visit(row, lines_above)` for each row of `text` that is not blank.
  template <class Visit>
  void for_each_row(std::string_view text, const Visit& visit) const {
    for (size_t lines = 0; !text.empty();) {
      const std::string_view row = text.substr(0, row_size(text));
      if (!is_blank(row)) visit(row, lines);
      lines += std::ranges::count(row, body_.newline);
      text.remove_prefix(row.size());
    }
  }

 private:
  void require_utf8(const FileInfo& info, const Chunk& chunk, const RawRows& rows) const;

  Body body_;
};

Error not_utf8(const Location& where, std::string_view text);

/// The size of the first line of `text` with its newline, or npos if it has none.
inline size_t line_size(std::string_view text, char newline) {
  const size_t end = text.find(newline);
  return end == std::string_view::npos ? end : end + 1;
}

}  // namespace fitmill

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "fitmill/data/source.h"

namespace fitmill {

inline constexpr size_t kLongestRow = size_t{16} << 20;

/// Where a file's rows start, past any byte order mark, title and header.
struct Body {
  uint64_t offset = 0;
  uint64_t line = 1;
  char newline = '\n';
  /// The first line that was taken for a title, if any was.
  std::string title;
};

/// One chunk's text, and the memory that its parsed rows are views of.
struct ChunkText {
  /// Its text is the chunk's, ending in a newline. Its starts are the parser's to fill.
  TextTable raw;
  TextTable cells;
  /// For each sparse entry, where its id and its value start in the text.
  Buffer<uint32_t> id_bounds;
  Buffer<uint32_t> entry_starts;
  Buffer<float> values;
};

/// How one text file is cut into rows, and its rows into cells. Thread-safe.
class TextFormat {
 public:
  TextFormat(Schema schema, Body body) : schema_(std::move(schema)), body_(std::move(body)) {}
  virtual ~TextFormat() = default;
  TextFormat(const TextFormat&) = delete;
  TextFormat& operator=(const TextFormat&) = delete;

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] const Body& body() const { return body_; }

  /// The size, with its newline, of the row that `text` starts with, or npos if it does not end.
  /// A line with no double quote in it is always a whole row.
  [[nodiscard]] virtual size_t row_size(std::string_view text) const = 0;

  /// Whether a row holds no data, and so is not counted.
  [[nodiscard]] virtual bool is_blank(std::string_view row) const = 0;

  /// Sets the count, the sparse entries and the `columns` of `out`. Throws at a bad row.
  virtual void parse(const std::string& path, const Chunk& chunk, ChunkText& text,
                     std::span<const size_t> columns, RawRows& out) const = 0;

  /// Whatever else decides what `parse` gives.
  [[nodiscard]] virtual std::string identity() const = 0;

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
  Schema schema_;
  Body body_;
};

/// The size of the first line of `text` with its newline, or npos if it has none.
inline size_t line_size(std::string_view text, char newline) {
  const size_t end = text.find(newline);
  return end == std::string_view::npos ? end : end + 1;
}

}  // namespace fitmill

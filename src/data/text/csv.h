#pragma once

#include "data/text/dialect.h"
#include "data/text/text_format.h"

namespace fitmill {

class CsvFormat final : public TextFormat {
 public:
  /// `skips_empty_cells` makes a row of nothing but delimiters count as blank.
  CsvFormat(Schema schema, Body body, Dialect dialect, bool skips_empty_cells)
      : TextFormat(std::move(schema), std::move(body)),
        dialect_(dialect),
        skips_empty_cells_(skips_empty_cells) {}

  [[nodiscard]] size_t row_size(std::string_view text) const override {
    return dialect_.row_size(text);
  }
  [[nodiscard]] bool is_blank(std::string_view row) const override;
  void parse(const std::string& path, const Chunk& chunk, ChunkText& text,
             std::span<const size_t> columns, RawRows& out) const override;
  [[nodiscard]] std::string identity() const override;

 private:
  [[nodiscard]] bool has_decimal_commas(std::string_view text) const;
  void find_separators(TextTable& table) const;
  bool split_in_place(const Chunk& chunk, TextTable& table) const;
  bool split_quoted(const Chunk& chunk, ChunkText& text) const;
  void split_by_rows(const std::string& path, const Chunk& chunk, ChunkText& text) const;

  Dialect dialect_;
  bool skips_empty_cells_;
};

}  // namespace fitmill

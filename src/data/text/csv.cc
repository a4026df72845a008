#include "data/text/csv.h"

#include "fitmill/kernels/separators.h"

namespace fitmill {

bool CsvFormat::is_blank(std::string_view row) const {
  return std::ranges::all_of(row, [&](char c) {
    if (c == dialect_.delimiter) return skips_empty_cells_;
    return is_space(c) || (c == '"' && skips_empty_cells_ && dialect_.quotes);
  });
}

void CsvFormat::parse(const std::string& path, const Chunk& chunk, ChunkText& text,
                      std::span<const size_t> columns, RawRows& out) const {
  const bool is_in_place = split_in_place(chunk, text.raw);
  if (!is_in_place) split_by_rows(path, chunk, text);
  const TextTable& table = is_in_place ? text.raw : text.cells;
  const size_t width = schema().columns.size();
  out.count = table.cell_count() / width;
  out.columns.clear();
  for (const size_t column : columns) out.columns.push_back(table.column(column, width));
}

// The quick way, for a chunk whose cells need no rewriting and whose rows are all sound.
bool CsvFormat::split_in_place(const Chunk& chunk, TextTable& table) const {
  const std::string_view text = table.text();
  if (chunk.is_untidy) return false;
  if (dialect_.decimal != DecimalMark::kPoint &&
      (dialect_.decimal == DecimalMark::kComma || text.find(',') != std::string_view::npos)) {
    return false;
  }
  table.starts.resize(1 + text.size());
  const size_t cells =
      kernels::find_separators(text, dialect_.delimiter, dialect_.newline, &table.starts[1]);
  table.starts.resize(1 + cells);

  const size_t width = schema().columns.size();
  if (cells != chunk.row_count * width) return false;
  for (size_t cell = width; cell <= cells; cell += width) {
    if (text[table.starts[cell] - 1] != dialect_.newline) return false;
  }
  return true;
}

void CsvFormat::split_by_rows(const std::string& path, const Chunk& chunk, ChunkText& text) const {
  const size_t width = schema().columns.size();
  text.cells.clear();
  for_each_row(text.raw.text(), [&](std::string_view row, size_t lines_above) {
    try {
      if (const size_t cells = dialect_.split(row, text.cells); cells != width) {
        throw Error("expected {} cells, got {}: {}", width, cells, quote(trim(row)))
            .with_hint(
                "every row needs a cell for each column; put quotes round a cell that holds {}",
                quote(std::string(1, dialect_.delimiter)));
      }
    } catch (const Error& error) {
      throw error.at({path, chunk.first_line + lines_above});
    }
  });
}

std::string CsvFormat::identity() const {
  return fmt::format("csv {} {} {} {}", dialect_.delimiter, dialect_.quotes,
                     fmt::underlying(dialect_.decimal), skips_empty_cells_);
}

}  // namespace fitmill

#include "data/text/csv.h"

#include "fitmill/kernels/separators.h"

namespace fitmill {
namespace {

// For short cells. It reads and writes past their ends, as a TextTable allows.
void copy_in_words(const char* from, size_t size, char* to) {
  for (size_t at = 0; at <= size; at += sizeof(uint64_t))
    std::memcpy(to + at, from + at, sizeof(uint64_t));
}

}  // namespace

bool CsvFormat::is_blank(std::string_view row) const {
  return std::ranges::all_of(row, [&](char c) {
    if (c == dialect_.delimiter) return skips_empty_cells_;
    return is_space(c) || (c == '"' && skips_empty_cells_ && dialect_.quotes);
  });
}

void CsvFormat::parse(const std::string& path, const Chunk& chunk, ChunkText& text,
                      std::span<const size_t> columns, RawRows& out) const {
  const bool is_quick = !has_decimal_commas(text.raw.text());
  const bool is_in_place = is_quick && split_in_place(chunk, text.raw);
  if (!is_in_place && !(is_quick && split_quoted(chunk, text))) split_by_rows(path, chunk, text);
  const TextTable& table = is_in_place ? text.raw : text.cells;
  const size_t width = schema().columns.size();
  out.count = table.cell_count() / width;
  out.columns.clear();
  for (const size_t column : columns) out.columns.push_back(table.column(column, width));
}

bool CsvFormat::has_decimal_commas(std::string_view text) const {
  return dialect_.decimal == DecimalMark::kComma ||
         (dialect_.decimal == DecimalMark::kEither && text.contains(','));
}

void CsvFormat::find_separators(TextTable& table) const {
  table.starts.resize(1 + table.text().size());
  table.starts.resize(1 + kernels::find_separators(table.text(), dialect_.delimiter,
                                                   dialect_.newline, &table.starts[1]));
}

// The quickest way, for a chunk whose cells need no rewriting and whose rows are all sound.
bool CsvFormat::split_in_place(const Chunk& chunk, TextTable& table) const {
  if (chunk.is_untidy) return false;
  find_separators(table);
  const size_t width = schema().columns.size();
  if (table.cell_count() != chunk.row_count * width) return false;
  for (size_t cell = width; cell <= table.cell_count(); cell += width) {
    if (table.text()[table.starts[cell] - 1] != dialect_.newline) return false;
  }
  return true;
}

// The next quickest, for sound rows whose only quotes are round whole cells of one line.
bool CsvFormat::split_quoted(const Chunk& chunk, ChunkText& text) const {
  if (!dialect_.quotes) return false;
  find_separators(text.raw);
  const std::string_view raw = text.raw.text();
  const size_t width = schema().columns.size();
  char* const out = text.cells.resize(raw.size()).data();
  text.cells.starts.resize(1 + chunk.row_count * width);
  uint32_t* start = text.cells.starts.data();
  const uint32_t* piece = text.raw.starts.data();
  ptrdiff_t quotes = 0;
  for (size_t row = 0; row < chunk.row_count; ++row) {
    if (*piece == raw.size()) return false;
    for (size_t column = 1; column <= width; ++column, ++start) {
      uint32_t begin = *piece;
      uint32_t end = *++piece - 1;
      if (raw[begin] == '"') {
        for (++begin;; end = *++piece - 1) {
          const uint32_t close = end - (raw[end - 1] == '\r' ? 2 : 1);
          if (close >= begin && raw[close] == '"') {
            end = close;
            break;
          }
          if (raw[end] == dialect_.newline) return false;
        }
        quotes += 2;
      }
      if ((raw[*piece - 1] == dialect_.newline) != (column == width)) return false;
      copy_in_words(&raw[begin], end - begin, out + *start);
      start[1] = *start + (end - begin) + 1;
    }
  }
  return *piece == raw.size() && std::ranges::count(raw, '"') == quotes;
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

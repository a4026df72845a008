#include "data/text/text_format.h"

#include <simdjson.h>

namespace fitmill {
namespace {

const Contents& open(const FileInfo& info, const Chunk& chunk, ChunkScratch& scratch) {
  if (!scratch.file || scratch.file_number != chunk.file) {
    scratch.file = open_contents(info);
    scratch.file_number = chunk.file;
  }
  return *scratch.file;
}

}  // namespace

void TextFormat::read(const FileInfo& info, const Chunk& chunk, std::span<const size_t> columns,
                      ChunkScratch& scratch, RawRows& out) const {
  const Contents& file = open(info, chunk, scratch);
  const std::span<char> text = scratch.text.raw.resize(chunk.size);
  file.read_at(chunk.offset, text);
  file.check_unchanged();
  if (text.back() != body_.newline) scratch.text.raw.resize(chunk.size + 1).back() = body_.newline;

  const bool is_suspect = schema().is_utf8 && !simdjson::validate_utf8(scratch.text.raw.text());
  parse(info.path, chunk, scratch.text, columns, out);
  if (out.count != chunk.row_count) throw changed_while_read(info.path);
  if (is_suspect) require_utf8(info, chunk, out);
}

// The same word in another encoding would silently be another category.
void TextFormat::require_utf8(const FileInfo& info, const Chunk& chunk, const RawRows& rows) const {
  for (size_t row = 0; row < rows.count; ++row) {
    for (const TextColumn& cells : rows.columns) {
      if (simdjson::validate_utf8(cells[row])) continue;
      throw not_utf8({info.path, line_of(info, chunk, row)}, cells[row]);
    }
  }
}

void TextFormat::expect(const FileInfo& info, const Chunk& chunk, ChunkScratch& scratch) const {
  open(info, chunk, scratch).expect(chunk.offset, chunk.size);
}

uint64_t TextFormat::line_of(const FileInfo& info, const Chunk& chunk, size_t row) const {
  return split(info, chunk).at(row).first_line;
}

std::vector<Chunk> TextFormat::split(const FileInfo& info, const Chunk& chunk) const {
  const std::string text = text_of(info, chunk);
  std::vector<Chunk> rows;
  for_each_row(text, [&](std::string_view row, size_t lines_above) {
    Chunk& one = rows.emplace_back(chunk);
    one.offset += row.data() - text.data();
    one.first_line += lines_above;
    one.first_row += rows.size() - 1;
    one.size = row.size();
    one.row_count = 1;
  });
  return rows;
}

std::string TextFormat::text_of(const FileInfo& info, const Chunk& row) const {
  std::string text(row.size, '\0');
  const auto file = open_contents(info);
  file->read_at(row.offset, text);
  file->check_unchanged();
  return text;
}

bool TextFormat::is_cut_off(const FileInfo& info, const Chunk& row) const {
  return row.offset + row.size == info.size && !text_of(info, row).ends_with(body_.newline);
}

Error not_utf8(const Location& where, std::string_view text) {
  return Error(where, "{} is not UTF-8 text", quote(text))
      .with_hint("set data.encoding to the file's, such as Windows-1252 for Excel's plain CSV");
}

}  // namespace fitmill

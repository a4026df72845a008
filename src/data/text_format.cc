#include "data/text_format.h"

namespace fitmill {
namespace {

Error changed(const FileInfo& file) {
  return Error(Location{file.path}, "the file changed while it was being read")
      .with_hint("wait until it is complete, or use a copy");
}

const File& open(const FileInfo& info, const Chunk& chunk, ChunkScratch& scratch) {
  if (!scratch.file || scratch.file_number != chunk.file) {
    scratch.file = std::make_unique<File>(info.path);
    scratch.file_number = chunk.file;
  }
  return *scratch.file;
}

}  // namespace

void TextFormat::read(const FileInfo& info, const Chunk& chunk, std::span<const size_t> columns,
                      ChunkScratch& scratch, RawRows& out) const {
  const File& file = open(info, chunk, scratch);
  const std::span<char> text = scratch.text.raw.resize(chunk.size);
  file.read_at(chunk.offset, text);
  if (file.modified_ns() != info.modified_ns) throw changed(info);
  if (text.back() != body_.newline) scratch.text.raw.resize(chunk.size + 1).back() = body_.newline;

  parse(info.path, chunk, scratch.text, columns, out);
  if (out.count != chunk.row_count) throw changed(info);
}

void TextFormat::expect(const FileInfo& info, const Chunk& chunk, ChunkScratch& scratch) const {
  open(info, chunk, scratch).start_reading(chunk.offset, chunk.size);
}

Location TextFormat::locate(const FileInfo& info, const Chunk& chunk, size_t row) const {
  std::string text(chunk.size, '\0');
  File(info.path).read_at(chunk.offset, text);
  Location location{info.path, chunk.first_line};
  size_t number = 0;
  for_each_row(text, [&](std::string_view /*text*/, size_t lines_above) {
    if (number++ == row) location.line += lines_above;
  });
  return location;
}

}  // namespace fitmill

#include "fitmill/data/chunk_reader.h"

#include "data/text_format.h"
#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

Error changed(const FileInfo& file) {
  return Error(Location{file.path}, "the file changed while it was being read")
      .with_hint("wait until it is complete, or use a copy");
}

std::vector<size_t> find_columns(const FileInfo& file, const Schema& schema,
                                 std::span<const std::string> names) {
  const NameIndex index(schema.columns);
  std::vector<size_t> places;
  for (const std::string& name : names) {
    const auto place = index.find(name);
    if (!place) {
      const char* remedy =
          schema.has_header ? ""
                            : "; if the file has a header, set data.header=true or data.skip_lines";
      if (schema.columns.size() == 1)
        remedy = schema.is_sparse ? "" : "; if the file has more, set data.delimiter";
      throw Error(Location{file.path}, "there is no column {}", quote(name))
          .with_hint("{}{}", suggest_column(name, schema.columns), remedy);
    }
    places.push_back(*place);
  }
  return places;
}

}  // namespace

struct alignas(kCacheLine) ChunkReader::Scratch {
  /// One file at a time, since a source may have more than a process can open.
  std::unique_ptr<File> file;
  size_t file_number = 0;
  ChunkText text;
  RawRows rows;
};

ChunkReader::ChunkReader(const Source& source, std::span<const std::string> columns, size_t threads)
    : source_(source), places_(source.files().size()), scratch_(threads) {
  for (size_t file = 0; file < places_.size(); ++file) {
    if (const TextFormat* const format = source.format_of(file)) {
      places_[file] = find_columns(source.files()[file], format->schema(), columns);
    }
  }
}

ChunkReader::~ChunkReader() = default;

const File& ChunkReader::open(const Chunk& chunk, Scratch& scratch) const {
  if (!scratch.file || scratch.file_number != chunk.file) {
    scratch.file = std::make_unique<File>(source_.files()[chunk.file].path);
    scratch.file_number = chunk.file;
  }
  return *scratch.file;
}

const RawRows& ChunkReader::read(const Chunk& chunk, size_t thread) {
  Scratch& scratch = scratch_[thread];
  const FileInfo& info = source_.files()[chunk.file];
  const TextFormat& format = *source_.format_of(chunk.file);
  const File& file = open(chunk, scratch);
  const std::span<char> text = scratch.text.raw.resize(chunk.size);
  file.read_at(chunk.offset, text);
  if (file.modified_ns() != info.modified_ns) throw changed(info);
  const char newline = format.body().newline;
  if (text.back() != newline) scratch.text.raw.resize(chunk.size + 1).back() = newline;

  format.parse(info.path, chunk, scratch.text, places_[chunk.file], scratch.rows);
  if (scratch.rows.count != chunk.row_count) throw changed(info);
  scratch.rows.locate = [this, first = chunk.first_row](size_t row) {
    return source_.locate(first + row);
  };
  return scratch.rows;
}

void ChunkReader::expect(const Chunk& chunk, size_t thread) {
  open(chunk, scratch_[thread]).start_reading(chunk.offset, chunk.size);
}

}  // namespace fitmill

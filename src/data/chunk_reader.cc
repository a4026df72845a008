#include "fitmill/data/chunk_reader.h"

#include "data/format.h"
#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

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
      if (schema.columns.size() == 1) remedy = "; if the file has more, set data.delimiter";
      if (!schema.is_table()) remedy = "";
      if (schema.columns.empty()) {
        throw Error(Location{file.path}, "this array has no {} beside it", quote(name))
            .with_hint("give the file of labels too, after this one");
      }
      throw Error(Location{file.path}, "there is no column {}", quote(name))
          .with_hint("{}{}", suggest_column(name, schema.columns), remedy);
    }
    places.push_back(*place);
  }
  return places;
}

}  // namespace

struct alignas(kCacheLine) ChunkReader::Scratch {
  ChunkScratch memory;
  RawRows rows;
};

ChunkReader::ChunkReader(const Source& source, std::span<const std::string> columns, size_t threads)
    : source_(source), places_(source.files().size()), scratch_(threads) {
  for (size_t file = 0; file < places_.size(); ++file) {
    if (const Format* const format = source.format_of(file)) {
      places_[file] = find_columns(source.files()[file], format->schema(), columns);
    }
  }
}

ChunkReader::~ChunkReader() = default;

const RawRows& ChunkReader::read(const Chunk& chunk, size_t thread) {
  auto& [memory, rows] = scratch_[thread];
  source_.format_of(chunk.file)
      ->read(source_.files()[chunk.file], chunk, places_[chunk.file], memory, rows);
  rows.locate = [this, first = chunk.first_row](size_t row) { return source_.locate(first + row); };
  return rows;
}

void ChunkReader::expect(const Chunk& chunk, size_t thread) {
  source_.format_of(chunk.file)
      ->expect(source_.files()[chunk.file], chunk, scratch_[thread].memory);
}

void for_each_chunk(const Source& source, const std::string& column, ThreadPool& pool,
                    const std::function<void(const Chunk&, const RawRows&)>& visit) {
  ChunkReader reader(source, {&column, 1}, pool.size());
  pool.run(source.chunks().size(), [&](size_t task, size_t thread) {
    const Chunk& chunk = source.chunks()[task];
    visit(chunk, reader.read(chunk, thread));
  });
}

}  // namespace fitmill

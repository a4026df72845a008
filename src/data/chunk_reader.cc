#include "fitmill/data/chunk_reader.h"

#include "data/format.h"
#include "data/partitions.h"
#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

Error no_column(const FileInfo& file, const Schema& schema, const std::string& name) {
  if (!schema.is_table() && schema.columns.empty()) {
    return Error(Location{file.path}, "this array has no {} beside it", quote(name))
        .with_hint("give the file of labels too, after this one");
  }
  const char* remedy = "";
  if (schema.is_table() && !schema.has_header)
    remedy = "; if the file has a header, set data.header=true or data.skip_lines";
  if (schema.is_table() && schema.columns.size() == 1)
    remedy = "; if the file has more, set data.delimiter";
  return Error(Location{file.path}, "there is no column {}", quote(name))
      .with_hint("{}{}", suggest_column(name, schema.columns), remedy);
}

}  // namespace

struct ChunkReader::Binding {
  Binding() = default;
  Binding(const FileInfo& file, const Format& format, const NameIndex& index,
          std::span<const std::string> names) {
    for (size_t i = 0; i < names.size(); ++i) {
      auto place = index.find(names[i]);
      if (place) {
        try {
          format.check_readable(*place);
        } catch (const Error& error) {
          throw error.at({file.path});
        }
      } else {
        place = format.find_unlisted(names[i]);
      }
      if (place) {
        places.push_back(*place);
      } else if (const auto value = partition_value(file.path, names[i])) {
        constant_positions.push_back(i);
        constants.add(*value);
      } else {
        throw no_column(file, format.schema(), names[i]);
      }
    }
  }

  /// Of the columns that the file itself has.
  std::vector<size_t> places;
  /// The others are in its path.
  TextTable constants;
  std::vector<size_t> constant_positions;
};

struct alignas(kCacheLine) ChunkReader::Scratch {
  ChunkScratch memory;
  RawRows rows;
};

ChunkReader::ChunkReader(const Source& source, std::span<const std::string> columns, size_t threads)
    : source_(source), bindings_(source.files().size()), scratch_(threads) {
  const Schema* indexed = &source.schema();
  NameIndex index(indexed->columns);
  for (size_t file = 0; file < bindings_.size(); ++file) {
    const Format* const format = source.format_of(file);
    if (format == nullptr) continue;
    if (format->schema().columns != indexed->columns) {
      indexed = &format->schema();
      index = NameIndex(indexed->columns);
    }
    bindings_[file] = {source.files()[file], *format, index, columns};
  }
}

ChunkReader::~ChunkReader() = default;

const RawRows& ChunkReader::read(const Chunk& chunk, size_t thread) {
  auto& [memory, rows] = scratch_[thread];
  const Binding& binding = bindings_[chunk.file];
  source_.format_of(chunk.file)
      ->read(source_.files()[chunk.file], chunk, binding.places, memory, rows);
  for (size_t i = 0; i < binding.constant_positions.size(); ++i) {
    rows.columns.insert(rows.columns.begin() + binding.constant_positions[i],
                        binding.constants.column(i, 0));
  }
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

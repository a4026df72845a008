#include "data/records/block_format.h"

#include <numeric>

#include "fitmill/base/json.h"

namespace fitmill {
namespace {

Schema schema_of(const Catalogue& catalogue, std::span<const uint32_t> ids) {
  Schema schema{.has_header = true};
  for (const uint32_t id : ids) schema.columns.push_back(catalogue[id].name);
  return schema;
}

}  // namespace

BlockFormat::BlockFormat(std::shared_ptr<const Spool> spool,
                         std::shared_ptr<const Catalogue> catalogue, std::vector<uint32_t> ids,
                         std::vector<PieceColumns> pieces, bool has_lines)
    : Format(schema_of(*catalogue, ids)),
      spool_(std::move(spool)),
      catalogue_(std::move(catalogue)),
      ids_(std::move(ids)),
      pieces_(std::move(pieces)),
      has_lines_(has_lines) {}

void BlockFormat::check_readable(size_t column) const {
  const ColumnFacts& facts = (*catalogue_)[ids_[column]];
  if (!facts.obstacle.empty()) {
    throw Error("column {} holds {}, and cannot be a feature", quote(facts.name), facts.obstacle)
        .with_hint("add it to features.ignore, or name the columns to use in features.columns");
  }
  if (!facts.is_wanted) throw Error("column {} was not decoded", quote(facts.name)).as_failure();
}

BlockView BlockFormat::load(const Chunk& chunk, TextTable& memory) const {
  const std::span<char> bytes = memory.resize(chunk.size);
  spool_->read_at(chunk.offset, bytes);
  return BlockView(bytes.data());
}

void BlockFormat::read(const FileInfo& /*info*/, const Chunk& chunk,
                       std::span<const size_t> columns, ChunkScratch& scratch, RawRows& out) const {
  const BlockView block = load(chunk, scratch.text.raw);
  const Catalogue::Numbers& numbers =
      *std::ranges::lower_bound(pieces_, chunk.first_line, {}, &PieceColumns::first_line)->numbers;
  Buffer<uint32_t>& starts = scratch.text.raw.starts;
  starts.resize(columns.size() * (block.rows() + 1));
  out.count = chunk.row_count;
  out.columns.resize(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    const uint32_t id = ids_[columns[i]];
    out.columns[i] = block.column(id < numbers.size() ? numbers[id] : Catalogue::kAbsent,
                                  &starts[i * (block.rows() + 1)]);
    out.columns[i].starts += chunk.skipped;
  }
}

uint64_t BlockFormat::line_of(const FileInfo& /*info*/, const Chunk& chunk, size_t row) const {
  TextTable memory;
  return chunk.first_line + load(chunk, memory).line_of(chunk.skipped + row);
}

std::vector<Chunk> BlockFormat::split(const FileInfo& /*info*/, const Chunk& chunk) const {
  std::vector<Chunk> rows(chunk.row_count, chunk);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i].first_row += i;
    rows[i].skipped += i;
    rows[i].row_count = 1;
  }
  return rows;
}

std::string BlockFormat::text_of(const FileInfo& info, const Chunk& row) const {
  std::vector<size_t> all(ids_.size());
  std::ranges::iota(all, 0);
  ChunkScratch scratch;
  RawRows cells;
  read(info, row, all, scratch, cells);
  auto object = nlohmann::json::object();
  for (const size_t column : all) {
    if (const std::string_view cell = cells.columns[column][0]; !cell.empty())
      object[schema().columns[column]] = cell;
  }
  return json_text(object);
}

}  // namespace fitmill

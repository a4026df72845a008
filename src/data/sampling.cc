#include "fitmill/data/sampling.h"

#include <algorithm>
#include <cmath>

#include "fitmill/base/random.h"
#include "fitmill/data/chunk_reader.h"
#include "fitmill/features/column_names.h"
#include "fitmill/features/keys.h"

namespace fitmill {
namespace {

constexpr size_t kSampleRows = 32768;
constexpr size_t kMostSampledCells = size_t{8} << 20;
constexpr size_t kRunRows = 32;
constexpr size_t kLongestSampledCell = 200;

RowSet pick_rows(const RowSet& rows, size_t total, size_t columns, uint64_t seed) {
  // Telling unique values from rare ones takes a sample that grows as the root of the rows.
  const size_t wanted = std::min(std::max<size_t>(kSampleRows, 10 * std::sqrt(total)),
                                 kMostSampledCells / std::max<size_t>(columns, 1) + kRunRows);
  if (total <= wanted) return rows;
  RowSet picked(total);
  Random random(derive_seed(seed, SeedUse::kSample));
  const size_t runs = wanted / kRunRows;
  for (size_t run = 0; run < runs; ++run) {
    const Range stratum = nth_part(total, runs, run);
    const size_t first = stratum.begin + random.below(stratum.size() - kRunRows + 1);
    for (size_t row = first; row < first + kRunRows; ++row) {
      if (rows.contains(row)) picked.insert(row);
    }
  }
  return picked;
}

}  // namespace

SampledRows::SampledRows(const Source& source, const RowSet& rows,
                         std::span<const std::string> columns, uint64_t seed) {
  const RowSet picked = pick_rows(rows, source.row_count(), columns.size(), seed);
  ChunkReader reader(source, columns, 1);
  if (source.schema().is_sparse) entry_starts_ = {0};
  for (const Chunk& chunk : source.chunks()) {
    if (picked.count_in(chunk.rows()) == 0) continue;
    const RawRows& raw = reader.read(chunk, 0);
    for (size_t row = 0; row < raw.count; ++row) {
      if (!picked.contains(chunk.first_row + row)) continue;
      row_numbers_.push_back(chunk.first_row + row);
      for (const TextColumn& column : raw.columns) {
        const std::string_view cell = column[row];
        if (cell.size() <= kLongestSampledCell) {
          cells_.add(cell);
        } else {
          cells_.add(fmt::format("{}~{:x}", cell.substr(0, 100), KeySpace("").of_text(cell)));
        }
      }
      if (!entry_starts_.empty()) {
        entry_starts_.push_back(entry_starts_.back() + raw.sparse.starts[row + 1] -
                                raw.sparse.starts[row]);
      }
    }
  }

  rows_.count = row_numbers_.size();
  for (size_t i = 0; i < columns.size(); ++i)
    rows_.columns.push_back(cells_.column(i, columns.size()));
  rows_.sparse.starts = entry_starts_;
  rows_.locate = [this, &source](size_t row) { return source.locate(row_numbers_[row]); };
}

Labels find_labels(const Source& source, const RowSet& rows, const DataOptions& options) {
  const std::span column(&options.label, 1);
  const SampledRows sample(source, rows, column, 0);
  const auto& names = source.schema().columns;
  LabelSurvey survey(names.at(NameIndex(names).find(options.label).value_or(0)),
                     options.null_values);
  for (size_t row = 0; row < sample.rows().count; ++row) survey.add(sample.rows(), row);

  ChunkReader reader(source, column, 1);
  for (const Chunk& chunk : source.chunks()) {
    if (survey.has_both_classes()) break;
    const RawRows& raw = reader.read(chunk, 0);
    for (size_t row = 0; row < raw.count; ++row) {
      if (rows.contains(chunk.first_row + row)) survey.add(raw, row);
    }
  }
  return survey.conclude(options.positive);
}

}  // namespace fitmill

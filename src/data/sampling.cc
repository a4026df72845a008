#include "fitmill/data/sampling.h"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "fitmill/base/random.h"
#include "fitmill/base/settings.h"
#include "fitmill/data/chunk_reader.h"
#include "fitmill/features/column_names.h"
#include "fitmill/features/keys.h"
#include "fitmill/features/label_survey.h"

namespace fitmill {
namespace {

constexpr size_t kSampleRows = 32768;
constexpr size_t kMostSampledCells = size_t{8} << 20;
constexpr size_t kRunRows = 32;
constexpr size_t kLongestSampledCell = 200;
constexpr size_t kWholeRows = 2048;
constexpr size_t kMostWholeBytes = size_t{256} << 20;

RowSet pick_rows(const RowSet& rows, size_t total, size_t columns, uint64_t seed) {
  // Telling unique values from rare ones takes a sample that grows as the root of the rows.
  const size_t wanted = std::min(std::max<size_t>(kSampleRows, 10 * std::sqrt(total)),
                                 kMostSampledCells / std::max<size_t>(columns, 1) + kRunRows);
  if (total <= wanted) return rows;
  const size_t runs = wanted / kRunRows;
  return RowSet::in_runs(total, runs * kRunRows, runs, derive_seed(seed, SeedUse::kSample))
      .within(rows);
}

// As the first file spells it.
std::string own_name(const Source& source, const std::string& column) {
  const auto& names = source.schema().columns;
  const auto place = NameIndex(names).find(column);
  return place ? names[*place] : column;
}

Labels survey_labels(const Source& source, const RowSet& rows, const LabelRequest& request,
                     const DataOptions& options) {
  const std::span column(&request.column, 1);
  const SampledRows sample(source, rows, column, 0);
  LabelSurvey survey(request, options.null_values);
  for (size_t row = 0; row < sample.rows().count; ++row) survey.add(sample.rows(), row);

  ChunkReader reader(source, column, 1);
  for (const Chunk& chunk : source.chunks()) {
    if (sample.rows().count == source.row_count() || !survey.wants_more()) break;
    const RawRows& raw = reader.read(chunk, 0);
    // A class that only held-out rows have must not stop their validation.
    const bool takes_all = survey.task() == Task::kMulticlass;
    for (size_t row = 0; row < raw.count; ++row) {
      if (takes_all || rows.contains(chunk.first_row + row)) survey.add(raw, row);
    }
  }
  return survey.conclude();
}

}  // namespace

void SampledRows::add(const RawRows& raw, size_t row, size_t width) {
  const bool is_whole = row_numbers_.size() % whole_stride_ == 0;
  for (size_t i = 0; i < cells_.size(); ++i) {
    const std::string_view cell = raw.columns[i][row];
    if (is_whole || cell.size() <= kLongestSampledCell) {
      cells_[i].add(cell);
    } else {
      cells_[i].add(fmt::format("{}~{:x}", cell.substr(0, 100), KeySpace("").of_text(cell)));
    }
  }
  const auto values = raw.dense.subspan(row * width, width);
  dense_.insert(dense_.end(), values.begin(), values.end());
  if (entry_starts_.empty()) return;
  const Range entries{raw.sparse.starts[row], raw.sparse.starts[row + 1]};
  entry_starts_.push_back(entry_starts_.back() + entries.size());
  if (raw.sparse.fields.empty() || entries.size() == 0) return;
  fields_.push_back(std::ranges::max(raw.sparse.fields.subspan(entries.begin, entries.size())));
}

SampledRows::SampledRows(const Source& source, const RowSet& rows,
                         std::span<const std::string> columns, uint64_t seed, size_t left_out)
    : cells_(columns.size()) {
  const size_t width = source.schema().shape.empty() ? 0 : size_of(source.schema().shape);
  const RowSet picked =
      pick_rows(rows, source.row_count(), columns.size() + left_out + width, seed);
  size_t longest = 1;
  for (const Chunk& chunk : source.chunks())
    longest = std::max<size_t>(longest, chunk.size / chunk.row_count);
  whole_stride_ = 1 + picked.count() / std::clamp<size_t>(kMostWholeBytes / longest, 1, kWholeRows);

  ChunkReader reader(source, columns, 1);
  if (source.schema().is_sparse) entry_starts_ = {0};
  for (const Chunk& chunk : source.chunks()) {
    if (picked.count_in(chunk.rows()) == 0) continue;
    const RawRows& raw = reader.read(chunk, 0);
    for (size_t row = 0; row < raw.count; ++row) {
      if (!picked.contains(chunk.first_row + row)) continue;
      add(raw, row, width);
      row_numbers_.push_back(chunk.first_row + row);
    }
  }

  rows_.count = row_numbers_.size();
  for (const TextTable& cells : cells_) rows_.columns.push_back(cells.column(0, 1));
  rows_.sparse.starts = entry_starts_;
  rows_.sparse.fields = fields_;
  rows_.dense = dense_;
  rows_.locate = [this, &source](size_t row) { return source.locate(row_numbers_[row]); };
}

Targets find_targets(const Source& source, const RowSet& rows, const DataOptions& options) {
  check_one_or_each("data.task", options.task.size(), options.label.size(), "labels");
  check_one_or_each("data.positive", options.positive.size(), options.label.size(), "labels");
  Targets targets{.weight_column = own_name(source, options.weight)};
  for (size_t head = 0; head < options.label.size(); ++head) {
    const LabelRequest request{own_name(source, options.label[head]),
                               task_named(one_or_each(options.task, head)),
                               one_or_each(options.positive, head), !source.schema().shape.empty(),
                               options.max_bad_rows > 0};
    if (std::ranges::contains(targets.columns(), request.column))
      throw Error("column {} is named twice, as a label or the weight", quote(request.column));
    const bool is_listed =
        !options.classes.empty() &&
        (request.task ? request.task == Task::kMulticlass : options.label.size() == 1);
    targets.labels.push_back(is_listed ? listed_classes(request.column, options.classes)
                                       : survey_labels(source, rows, request, options));
  }
  return targets;
}

RowSet downsample_negatives(const Source& source, const RowSet& rows, const Labels& labels,
                            double rate, uint64_t seed, ThreadPool& pool) {
  RowSet kept(source.row_count());
  std::mutex mutex;
  for_each_chunk(source, labels.column, pool, [&](const Chunk& chunk, const RawRows& raw) {
    Batch batch;
    Targets{{labels}}.encode(raw, batch);
    const std::scoped_lock lock(mutex);
    for (size_t row = 0; row < raw.count; ++row) {
      const uint64_t lot = derive_seed(seed, SeedUse::kNegatives, chunk.first_row + row);
      if (batch.labels[row] != 0 || lot * 0x1p-64 < rate) kept.insert(chunk.first_row + row);
    }
  });
  return kept.within(rows);
}

}  // namespace fitmill

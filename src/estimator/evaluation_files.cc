#include "estimator/evaluation_files.h"

#include <algorithm>

#include "estimator/chunk_scorer.h"
#include "estimator/survey.h"
#include "fitmill/base/progress.h"
#include "fitmill/data/column_keys.h"

namespace fitmill {

EvaluationRows::EvaluationRows(Dataset& dataset, const RowSet& rows, const EvalOptions& options,
                               uint64_t batch_size, ThreadPool& pool)
    : dataset_(dataset),
      rows_(options.steps > 0 ? rows.first(options.steps * batch_size) : rows),
      pool_(pool) {
  if (!options.group_column.empty())
    groups_ = read_column_keys(dataset.source(), rows_, options.group_column, 0, pool).keys;
}

std::vector<Outcomes> EvaluationRows::score(const Network& network, const std::string& title) {
  const auto chunks = dataset_.source().chunks();
  const auto groups = group_chunks(dataset_.source(), rows_, network);
  std::vector<ChunkScorer> scorers(pool_.size());
  std::vector<Outcomes> all = network.heads.no_outcomes();
  unseen_.assign(network.layout.field_names.size(), 0);
  std::vector unseen_by_thread(pool_.size(), unseen_);
  std::optional<Progress> progress;
  if (!title.empty()) progress.emplace(title, dataset_.source().row_count());

  for_each_wave(groups.size(), pool_, [&](Range wave) {
    std::vector parts(wave.size(), network.heads.no_outcomes());
    pool_.run(wave.size(), [&](size_t task, size_t thread) {
      ChunkScorer& scorer = scorers[thread];
      for (const size_t chunk : groups[wave.begin + task]) {
        dataset_.read(chunk, thread, scorer.next_chunk());
        for (size_t row = 0; row < chunks[chunk].row_count; ++row) {
          if (rows_.contains(chunks[chunk].first_row + row)) scorer.include(row);
        }
      }
      network.heads.add_outcomes(scorer.score(network), scorer.batch(), parts[task]);
      scorer.input().count_unseen(unseen_by_thread[thread]);
    });
    for (const auto& part : parts) append(all, part);
    if (progress) progress->update(chunks[groups[wave.end - 1].back()].rows().end);
  });
  for (const auto& counts : unseen_by_thread)
    std::ranges::transform(unseen_, counts, unseen_.begin(), std::plus());
  if (!all[0].weights.empty() && std::ranges::max(all[0].weights) == 0)
    throw Error("every row to be measured has a weight of 0");
  for (Outcomes& outcomes : all) {
    if (outcomes.task == Task::kBinary) outcomes.groups = groups_;
  }
  return all;
}

namespace {

ColumnFilter columns_for(const Encoding& encoding, const DataOptions& options,
                         std::span<const std::string> others) {
  std::vector<std::string> names = encoding.feature_names();
  names.insert(names.end(), others.begin(), others.end());
  std::ranges::copy(encoding.targets.columns(), std::back_inserter(names));
  std::ranges::copy(options.label, std::back_inserter(names));
  names.push_back(options.weight);
  return only_columns(names);
}

}  // namespace

EvaluationFiles::EvaluationFiles(std::vector<FileInfo> files, const DataOptions& options,
                                 const Encoder& encoder, std::span<const std::string> others,
                                 ThreadPool& pool)
    : source_(std::move(files), options_like_training(options, encoder.encoding()),
              &encoder.encoding(), pool, columns_for(encoder.encoding(), options, others)),
      dataset_(source_, encoder,
               targets_in(source_, options_like_training(options, encoder.encoding()),
                          encoder.encoding()),
               pool.size()) {
  sift_for(encoder, dataset_.targets(), others, source_, pool);
  source_.require_rows();
}

}  // namespace fitmill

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

Scores EvaluationRows::score_part(const Network& network, size_t part, size_t parts) {
  const auto chunks = dataset_.source().chunks();
  const auto all_groups = group_chunks(dataset_.source(), rows_, network);
  const Range own = nth_part(all_groups.size(), parts, part);
  const auto groups = std::span(all_groups).subspan(own.begin, own.size());
  std::vector<ChunkScorer> scorers(pool_.size());
  Scores scores{network.heads.no_outcomes(),
                std::vector<uint64_t>(network.layout.field_names.size())};
  std::vector unseen_by_thread(pool_.size(), scores.unseen);
  std::optional<Progress> progress;
  if (shows_progress_) progress.emplace("evaluating", dataset_.source().row_count());

  for_each_wave(groups.size(), pool_, [&](Range wave) {
    std::vector by_task(wave.size(), network.heads.no_outcomes());
    pool_.run(wave.size(), [&](size_t task, size_t thread) {
      ChunkScorer& scorer = scorers[thread];
      for (const size_t chunk : groups[wave.begin + task]) {
        dataset_.read(chunk, thread, scorer.next_chunk());
        for (size_t row = 0; row < chunks[chunk].row_count; ++row) {
          if (rows_.contains(chunks[chunk].first_row + row)) scorer.include(row);
        }
      }
      network.heads.add_outcomes(scorer.score(network), scorer.batch(), by_task[task]);
      scorer.input().count_unseen(unseen_by_thread[thread]);
    });
    for (const auto& some : by_task) append(scores.heads, some);
    if (progress) progress->update(chunks[groups[wave.end - 1].back()].rows().end);
  });
  for (const auto& counts : unseen_by_thread)
    std::ranges::transform(scores.unseen, counts, scores.unseen.begin(), std::plus());
  return scores;
}

void EvaluationRows::complete(std::vector<Outcomes>& heads) const {
  if (!heads[0].weights.empty() && std::ranges::max(heads[0].weights) == 0)
    throw Error("every row to be measured has a weight of 0");
  for (Outcomes& outcomes : heads) {
    if (outcomes.task == Task::kBinary) outcomes.groups = groups_;
  }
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

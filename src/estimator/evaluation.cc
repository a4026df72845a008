#include "estimator/evaluation.h"

#include <optional>

#include "fitmill/base/progress.h"
#include "fitmill/kernels/elementwise.h"

namespace fitmill {

Batch& ChunkScorer::next_chunk() {
  if (used_ == chunks_.size()) chunks_.emplace_back();
  return chunks_[used_++];
}

std::span<const float> ChunkScorer::score(const Network& network) {
  gather(network.layout, rows_, batch_);
  rows_.clear();
  used_ = 0;
  network.score(batch_, input_, probabilities_);
  if (!kernels::all_finite(probabilities_)) throw not_finite("a prediction");
  return probabilities_;
}

std::vector<std::vector<size_t>> group_chunks(const Source& source, const RowSet& rows) {
  constexpr size_t kGroupRows = 384;
  constexpr size_t kMostChunks = 16;
  std::vector<std::vector<size_t>> groups;
  size_t group_rows = kGroupRows;
  for (size_t chunk = 0; chunk < source.chunks().size(); ++chunk) {
    const size_t count = rows.count_in(source.chunks()[chunk].rows());
    if (count == 0) continue;
    if (group_rows >= kGroupRows || groups.back().size() == kMostChunks) {
      groups.emplace_back();
      group_rows = 0;
    }
    groups.back().push_back(chunk);
    group_rows += count;
  }
  return groups;
}

Metrics evaluate_rows(const Network& network, Dataset& dataset, const RowSet& rows,
                      ThreadPool& pool, const std::string& title) {
  const auto chunks = dataset.source().chunks();
  const auto groups = group_chunks(dataset.source(), rows);
  std::vector<ChunkScorer> scorers(pool.size());
  std::vector<BinaryMetrics> metrics(pool.size());
  std::optional<Progress> progress;
  if (!title.empty()) progress.emplace(title, dataset.source().row_count());

  for_each_wave(groups.size(), pool, [&](Range wave) {
    pool.run(wave.size(), [&](size_t task, size_t thread) {
      ChunkScorer& scorer = scorers[thread];
      for (const size_t chunk : groups[wave.begin + task]) {
        dataset.read(chunk, thread, scorer.next_chunk());
        for (size_t row = 0; row < chunks[chunk].row_count; ++row) {
          if (rows.contains(chunks[chunk].first_row + row)) scorer.include(row);
        }
      }
      const auto probabilities = scorer.score(network);
      metrics[thread].add(probabilities, scorer.labels());
    });
    if (progress) progress->update(chunks[groups[wave.end - 1].back()].rows().end);
  });
  for (size_t thread = 1; thread < metrics.size(); ++thread) metrics[0].merge(metrics[thread]);
  return metrics[0].result();
}

}  // namespace fitmill

#pragma once

#include <deque>

#include "fitmill/data/dataset.h"
#include "fitmill/data/row_set.h"
#include "fitmill/metrics/binary_metrics.h"
#include "fitmill/models/network.h"

namespace fitmill {

/// Scores rows from several chunks as one batch. Each thread has one.
class alignas(kCacheLine) ChunkScorer {
 public:
  /// Where to put the next chunk, before calling `include`.
  Batch& next_chunk();
  void include(size_t row) { rows_.push_back({&chunks_[used_ - 1], row}); }

  /// The probabilities of the rows included since the last call. Throws if one is not finite.
  std::span<const float> score(const Network& network);

  [[nodiscard]] std::span<const float> labels() const { return batch_.labels; }

 private:
  std::deque<Batch> chunks_;
  size_t used_ = 0;
  std::vector<RowRef> rows_;
  Batch batch_;
  Input input_;
  std::vector<float> probabilities_;
};

/// The chunks that hold any of `rows`, in order, in groups that each make a good batch.
std::vector<std::vector<size_t>> group_chunks(const Source& source, const RowSet& rows);

/// Calls `visit(range)` for runs of [0, count) that are each worth a round on `pool`.
template <class Visit>
void for_each_wave(size_t count, const ThreadPool& pool, const Visit& visit) {
  const size_t size = 16 * pool.size();
  for (size_t first = 0; first < count; first += size)
    visit(Range{first, std::min(count, first + size)});
}

/// Scores every one of `rows`. Shows its progress under `title`, unless that is empty.
Metrics evaluate_rows(const Network& network, Dataset& dataset, const RowSet& rows,
                      ThreadPool& pool, const std::string& title = "");

}  // namespace fitmill

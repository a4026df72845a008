#pragma once

#include <deque>

#include "fitmill/data/row_set.h"
#include "fitmill/data/source.h"
#include "fitmill/models/network.h"

namespace fitmill {

/// Scores rows from several chunks as one batch. Each thread has one.
class alignas(kCacheLine) ChunkScorer {
 public:
  /// Where to put the next chunk, before calling `include`.
  Batch& next_chunk() {
    return used_++ < chunks_.size() ? chunks_[used_ - 1] : chunks_.emplace_back();
  }
  void include(size_t row) { rows_.push_back({&chunks_[used_ - 1], row}); }

  /// The predictions for the rows included since the last call, which are then in `batch`.
  std::span<const float> score(const Network& network) {
    gather(network.layout, rows_, batch_);
    rows_.clear();
    used_ = 0;
    network.score(batch_, input_, predictions_);
    return predictions_;
  }

  [[nodiscard]] const Batch& batch() const { return batch_; }
  [[nodiscard]] const Input& input() const { return input_; }

 private:
  std::deque<Batch> chunks_;
  size_t used_ = 0;
  std::vector<RowRef> rows_;
  Batch batch_;
  Input input_;
  std::vector<float> predictions_;
};

/// The chunks that hold any of `rows`, in order, in groups that each make a good batch.
std::vector<std::vector<size_t>> group_chunks(const Source& source, const RowSet& rows,
                                              const Network& network);

/// Calls `visit(range)` for runs of [0, count) that are each worth a round on `pool`.
template <class Visit>
void for_each_wave(size_t count, const ThreadPool& pool, const Visit& visit) {
  const size_t size = 16 * pool.size();
  for (size_t first = 0; first < count; first += size)
    visit(Range{first, std::min(count, first + size)});
}

}  // namespace fitmill

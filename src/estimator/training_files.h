#pragma once

#include "estimator/evaluation_files.h"
#include "estimator/survey.h"
#include "fitmill/data/infeed.h"

namespace fitmill {

/// Training rows from files, and the rows that are held out of them.
class TrainingFiles final : public TrainingData {
 public:
  /// Says what it found. It fits an encoding unless one is `known`. `pool` must outlive it.
  TrainingFiles(std::vector<FileInfo> files, const RunConfig& config, bool holds_out,
                const Encoding* known, ThreadPool& pool);

  [[nodiscard]] const Facts& facts() const override { return facts_; }
  [[nodiscard]] const Encoder& encoder() const override { return encoder_; }
  [[nodiscard]] const Source& source() const { return survey_.source; }
  void start(const RunConfig& config, Range shards, bool is_read_again) override;
  void seek(uint64_t step) override { infeed_->seek(step); }
  void take(size_t shard, Batch& out) override { infeed_->take(shard, out); }

  [[nodiscard]] bool has_holdout() const {
    return survey_.training_rows.count() < survey_.source.row_count();
  }

  /// Says how it was chosen. This must outlive it.
  [[nodiscard]] std::unique_ptr<EvaluationData> holdout(const RunConfig& config);

 private:
  void report() const;

  ThreadPool& pool_;
  Survey survey_;
  Encoder encoder_;
  Dataset dataset_;
  /// The training rows, without the negatives that are dropped.
  RowSet rows_;
  Facts facts_;
  std::unique_ptr<Infeed> infeed_;
};

/// For each file, its path and a checksum of its columns and rows.
nlohmann::json identify(const Source& source);

/// Throws if a file, or a copy of it, is in both lists.
void refuse_overlap(std::span<const FileInfo> training, std::span<const FileInfo> validation);

}  // namespace fitmill

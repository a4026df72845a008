#pragma once

#include "estimator/training_data.h"
#include "fitmill/data/dataset.h"
#include "fitmill/data/row_set.h"

namespace fitmill {

/// Some rows of a dataset, which must outlive this, as must the pool.
class EvaluationRows final : public EvaluationData {
 public:
  /// Takes only the first of `rows` if `options` limits the steps.
  EvaluationRows(Dataset& dataset, const RowSet& rows, const EvalOptions& options,
                 uint64_t batch_size, ThreadPool& pool);

  [[nodiscard]] const RowSet& rows() const { return rows_; }
  [[nodiscard]] uint64_t row_count() const override { return rows_.count(); }
  Scores score_part(const Network& network, size_t part, size_t parts) override;
  void complete(std::vector<Outcomes>& heads) const override;

  void show_progress() { shows_progress_ = true; }

 private:
  Dataset& dataset_;
  RowSet rows_;
  ThreadPool& pool_;
  std::vector<Key> groups_;
  bool shows_progress_ = false;
};

/// Labelled files that a model was not trained on. The encoder and the pool must outlive this.
class EvaluationFiles {
 public:
  /// `others` are the columns that will be read besides the model's.
  EvaluationFiles(std::vector<FileInfo> files, const DataOptions& options, const Encoder& encoder,
                  std::span<const std::string> others, ThreadPool& pool);

  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] Dataset& dataset() { return dataset_; }

 private:
  Source source_;
  Dataset dataset_;
};

}  // namespace fitmill

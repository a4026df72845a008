#pragma once

#include <optional>

#include "estimator/survey.h"
#include "fitmill/data/dataset.h"

namespace fitmill {

/// The rows that a run trains on and validates on, with the encoder that was fitted to the first.
class TrainingData {
 public:
  /// Says what it found. Throws if a file is among both `data` and `valid`.
  TrainingData(std::span<const std::string> data, std::span<const std::string> valid,
               const Config& config, ThreadPool& pool);
  TrainingData(const TrainingData&) = delete;
  TrainingData& operator=(const TrainingData&) = delete;
  ~TrainingData() = default;

  /// Caches whatever a run of `config`, which has no setting left open, will read again.
  void use_cache(const Config& config);

  [[nodiscard]] const Survey& found() const { return survey_; }
  [[nodiscard]] const Encoder& encoder() const { return encoder_; }
  [[nodiscard]] Dataset& training() { return training_; }
  [[nodiscard]] const RowSet& training_rows() const { return survey_.training_rows; }
  [[nodiscard]] Dataset& validation() { return separate_ ? *separate_ : training_; }
  [[nodiscard]] const RowSet& validation_rows() const { return validation_rows_; }

 private:
  void report() const;

  Survey survey_;
  Encoder encoder_;
  Dataset training_;
  std::optional<Source> separate_source_;
  std::optional<Dataset> separate_;
  RowSet validation_rows_;
};

}  // namespace fitmill

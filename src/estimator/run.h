#pragma once

#include "estimator/model_dir.h"
#include "estimator/trainer.h"
#include "estimator/training_data.h"
#include "fitmill/estimator/estimator.h"

namespace fitmill {

/// One training run: its epochs, validations, early stopping and saving.
class Run {
 public:
  /// `config` has no setting left open. `data` and `pool` must outlive this.
  Run(const std::filesystem::path& model_dir, Config config, TrainingData& data, ThreadPool& pool);

  TrainReport train();

 private:
  [[nodiscard]] bool is_over() const {
    return report_.steps == last_step_ || report_.stopped_early;
  }

  void train_epoch();
  void validate();
  void save(const std::optional<Metrics>& validation);

  Config config_;
  TrainingData& data_;
  ThreadPool& pool_;
  Trainer trainer_;
  Infeed infeed_;
  ModelDir model_dir_;
  uint64_t last_step_;
  TrainReport report_;
  int64_t validations_without_gain_ = 0;
};

}  // namespace fitmill

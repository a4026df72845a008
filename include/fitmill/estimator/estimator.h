#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fitmill/estimator/config.h"
#include "fitmill/estimator/scoring.h"

namespace fitmill {

struct EpochReport {
  uint64_t rows = 0;
  /// Reading and steps, without validation and saving.
  double seconds = 0;
  double mean_loss = 0;
};

struct TrainReport {
  uint64_t training_rows = 0;
  uint64_t validation_rows = 0;
  std::vector<ColumnReport> columns;
  std::vector<EpochReport> epochs;
  uint64_t steps = 0;
  bool stopped_early = false;
  /// The model that was kept.
  RunRecord best;
};

void to_json(nlohmann::json& json, const TrainReport& report);

/// Trains a model into a model dir, and applies the best model there. Data is a list of files,
/// folders and glob patterns. Progress goes to the log, and failures throw Error.
class Estimator {
 public:
  /// Throws if a setting has a value that it does not accept.
  Estimator(std::filesystem::path model_dir, Config config);

  /// Without `valid`, holds out a part of `data`. If this throws, the best model so far stays in
  /// the model dir, marked unfinished.
  TrainReport train(const std::vector<std::string>& data,
                    const std::vector<std::string>& valid = {});

  [[nodiscard]] Metrics evaluate(const std::vector<std::string>& data) const;
  [[nodiscard]] Predictor predictor() const { return Predictor(model_dir_); }
  void export_model(const std::filesystem::path& archive) const;

 private:
  std::filesystem::path model_dir_;
  Config config_;
};

struct DataReport {
  uint64_t rows = 0;
  Schema schema;
  /// Empty if no label column was named.
  Labels labels;
  std::vector<ColumnReport> columns;
};

void to_json(nlohmann::json& json, const DataReport& report);
std::string describe(const DataReport& report);

/// What training with `config` would make of each column. The label need not be named.
DataReport inspect_data(const std::vector<std::string>& data, Config config);

}  // namespace fitmill

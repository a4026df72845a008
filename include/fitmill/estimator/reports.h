#pragma once

#include "fitmill/data/accounts.h"
#include "fitmill/estimator/hook.h"

namespace fitmill {

struct TrainReport {
  /// In a cluster, all processes but the chief get an empty report.
  bool is_chief = true;
  /// Both are 0 for an input_fn.
  uint64_t training_rows = 0;
  uint64_t validation_rows = 0;
  /// Empty unless this call fitted the encoding.
  std::vector<ColumnReport> columns;
  std::vector<Stretch> epochs;
  uint64_t steps = 0;
  /// The step that this call went on from.
  uint64_t first_step = 0;
  bool stopped_early = false;
  /// The time that this call spent on checkpoints.
  double checkpoint_seconds = 0;
  /// The model that was kept.
  RunRecord best;
  /// The training files, and then the validation files.
  std::vector<FileAccount> files;
  /// Table rows that made way for others, with those of earlier calls.
  uint64_t evicted_rows = 0;
  /// In a cluster, what passed in the chief's steps: under MPI what it sent, and else both ways.
  uint64_t messages = 0;
  uint64_t message_bytes = 0;
};

void to_json(nlohmann::json& json, const ColumnReport& column);
void to_json(nlohmann::json& json, const TrainReport& report);

struct DataReport {
  uint64_t rows = 0;
  Schema schema;
  /// Empty if no label column was named.
  std::vector<Labels> labels;
  std::vector<ColumnReport> columns;
  std::vector<FileAccount> files;
  /// A config file that trains alike, with all that was inferred spelled out.
  std::string config;
};

void to_json(nlohmann::json& json, const DataReport& report);
std::string describe(const DataReport& report);

/// What training with `config` would make of each column. The label need not be named.
DataReport inspect_data(const std::vector<std::string>& data, RunConfig config);

}  // namespace fitmill

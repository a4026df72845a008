#pragma once

#include "estimator/defaults.h"
#include "estimator/evaluation_files.h"
#include "fitmill/data/accounts.h"
#include "fitmill/estimator/input_fn.h"

namespace fitmill {

/// The rows that a call of `train` learns from, and those that it validates on.
class RunData {
 public:
  struct Request {
    const Data& data;
    const Data& valid;
    /// Null if one is to be fitted.
    const Encoding* known;
    /// The step at which the call began.
    uint64_t call_step;
  };

  /// Says what it found, and chooses the settings that `config` leaves open. `config` and `pool`
  /// must outlive it.
  RunData(const Request& request, RunConfig& config, Workforce workforce, ThreadPool& pool);

  /// See `TrainingData::start`.
  void start(Range shards, bool has_more_epochs, bool is_counted);

  [[nodiscard]] TrainingData& training() const { return *training_; }
  /// May be null.
  [[nodiscard]] EvaluationData* validation() const { return validation_.get(); }
  [[nodiscard]] const nlohmann::json& validation_identity() const { return validation_identity_; }

  [[nodiscard]] const std::vector<const Source*>& sources() const { return sources_; }
  [[nodiscard]] const std::vector<FileAccount>& accounts() const { return accounts_; }

 private:
  void add_source(const Source& source);
  void open_validation_files(const std::vector<FileInfo>& files, ThreadPool& pool);

  const RunConfig& config_;
  std::unique_ptr<TrainingData> training_;
  std::optional<EvaluationFiles> validation_files_;
  std::unique_ptr<EvaluationData> validation_;
  nlohmann::json validation_identity_ = nlohmann::json::array();
  std::vector<const Source*> sources_;
  std::vector<FileAccount> accounts_;
};

}  // namespace fitmill

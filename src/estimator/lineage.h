#pragma once

#include "fitmill/bundle/checkpoint.h"
#include "fitmill/bundle/predictor.h"
#include "fitmill/estimator/config.h"

/// What a run must share with the run that it resumes, or with the model that it starts from.
namespace fitmill {

/// The settings that say something of the model, as its manifest records them.
nlohmann::json model_settings(RunConfig config);

/// What makes a run this one and no other.
struct RunIdentity {
  /// The settings that cannot change, as they were given and with those left open chosen.
  nlohmann::json given;
  nlohmann::json chosen;
  /// TrainingData's identity, and the same for validation files.
  nlohmann::json training;
  nlohmann::json validation;
  /// As in RunRecord.
  std::string parent;

  /// Equal wherever the files lie.
  [[nodiscard]] std::string id() const;
};

void to_json(nlohmann::json& json, const RunIdentity& identity);
void from_json(const nlohmann::json& json, RunIdentity& identity);

/// Those that cannot change when a run resumes.
nlohmann::json fixed_settings(const RunConfig& config);

/// Gives `config` the values that the earlier run chose. Throws, naming them, if it changes any.
void resume_settings(const RunIdentity& earlier, RunConfig& config);

/// Throws, naming the change, unless both have the same data and parent.
void check_same_inputs(const RunIdentity& earlier, const RunIdentity& now,
                       const std::filesystem::path& model_dir);

/// Loads `train.warm_start` from its local `copy`. Throws if `config` would change its form or its
/// encoding.
Predictor load_parent(const RunConfig& config, const std::filesystem::path& copy,
                      const ModelFn& model_fn);

/// Gives the rates that `config` leaves open the parent's values, keeping the table's in
/// proportion.
void inherit_rates(const RunRecord& parent, RunConfig& config);

/// The checkpoint nearest to the parent, which is at `path`, if that has the optimizer of `config`.
std::optional<Checkpoint> find_parent_state(const RunConfig& config,
                                            const std::filesystem::path& path,
                                            const RunRecord& parent);

}  // namespace fitmill

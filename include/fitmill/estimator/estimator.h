#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fitmill/base/error.h"
#include "fitmill/estimator/hook.h"
#include "fitmill/estimator/input_fn.h"
#include "fitmill/estimator/reports.h"
#include "fitmill/estimator/scoring.h"

namespace fitmill {

/// One call's step budget, in place of the config's, and its hooks.
struct TrainSpec {
  /// Steps to add to those that earlier calls finished.
  std::optional<int64_t> steps;
  /// The most steps over all calls.
  std::optional<int64_t> max_steps;
  /// They run after the built-in ones, in this order.
  Hooks hooks;
};

/// Trains a model into a model dir, and applies the best model there. Progress goes to the log, and
/// failures throw Error.
class Estimator {
 public:
  /// For the built-in model that `config.model.name` names. Throws if a setting has a value that it
  /// does not accept.
  explicit Estimator(RunConfig config);

  /// For a custom model, which reads `params` through its ModelBuilder.
  Estimator(ModelFn model_fn, RunConfig config, const Params& params = {});

  /// Goes on from the model dir's newest checkpoint, if it has one. Of files, it holds out a part
  /// to validate on. If this throws, the checkpoints and the best model so far stay.
  TrainReport train(const Data& data = {}, const TrainSpec& spec = {});

  /// The same, validating on `valid`.
  TrainReport train_and_evaluate(const Data& data, const Data& valid, const TrainSpec& spec = {});

  /// With `steps`, or `eval.steps`, only that many batches count.
  [[nodiscard]] Evaluation evaluate(const Data& data, std::optional<int64_t> steps = {}) const;

  /// Each row's `Predictor::outputs`, in order. An input_fn is opened as a single shard.
  [[nodiscard]] std::vector<float> predict(const Data& data) const;

  /// It scores on `train.device`.
  [[nodiscard]] Predictor predictor() const {
    return Predictor(config_.model_dir, model_fn_, config_.train.device);
  }

  void export_model(const std::filesystem::path& archive) const {
    Predictor(config_.model_dir, model_fn_).export_to(archive);
  }

 private:
  RunConfig config_;
  ModelFn model_fn_;
};

}  // namespace fitmill

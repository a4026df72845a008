#include "fitmill/estimator/estimator.h"

#include "estimator/measure.h"
#include "estimator/tensor_input.h"
#include "estimator/training_call.h"
#include "fitmill/models/network.h"

namespace fitmill {
namespace {

int64_t positive(const char* name, int64_t count) {
  if (count <= 0) throw Error("{}: expected 1 or more, got {}", name, count);
  return count;
}

// The batches of the run that made a model.
TrainOptions batches_of(const Predictor& model) {
  RunConfig config;
  config.settings().restore(model.run().settings);
  return config.train;
}

}  // namespace

Estimator::Estimator(RunConfig config) : config_(std::move(config)) { config_.settings().check(); }

Estimator::Estimator(ModelFn model_fn, RunConfig config, const Params& params)
    : Estimator(std::move(config)) {
  model_fn_ = std::move(model_fn);
  config_.model.name = kCustomModel;
  for (const auto& [name, value] : params) config_.params[name] = value;
}

TrainReport Estimator::train(const Data& data, const TrainSpec& spec) {
  return train_and_evaluate(data, {}, spec);
}

TrainReport Estimator::train_and_evaluate(const Data& data, const Data& valid,
                                          const TrainSpec& spec) {
  RunConfig config = config_;
  if (spec.steps || spec.max_steps) {
    config.train.steps = spec.steps ? positive("steps", *spec.steps) : 0;
    config.train.max_steps = spec.max_steps ? positive("max_steps", *spec.max_steps) : 0;
  }
  if (config.train.steps > 0 && config.train.max_steps > 0)
    throw Error("train.steps and train.max_steps cannot both be set");
  // The config's validation files belong with its training files, where it has any.
  const bool takes_own_validation = valid.empty() && (data.empty() || config.paths.train.empty());
  return run_training(config, model_fn_, data.empty() ? Data(config.paths.train) : data,
                      takes_own_validation ? Data(config.paths.valid) : valid, spec.hooks);
}

Evaluation Estimator::evaluate(const Data& data, std::optional<int64_t> steps) const {
  const Predictor model = predictor();
  EvaluateOptions options{{config_.data, static_cast<size_t>(config_.train.threads)}, config_.eval};
  if (steps) options.eval.steps = positive("steps", *steps);
  if (!data.input_fn) return fitmill::evaluate(model, data.files, options);
  ThreadPool pool(options.threads);
  const auto outcomes =
      EvaluationTensors(data.input_fn, model.encoder(), batches_of(model), options.eval, pool)
          .score(model.network())
          .heads;
  return {
      measure_heads(model.encoder().encoding().targets.labels, model.network().heads, outcomes)};
}

std::vector<float> Estimator::predict(const Data& data) const {
  const Predictor model = predictor();
  if (data.input_fn)
    return predict_tensors(data.input_fn, model.encoder(), model.network(), batches_of(model));
  return fitmill::predict(model, data.files,
                          {config_.data, static_cast<size_t>(config_.train.threads)});
}

}  // namespace fitmill

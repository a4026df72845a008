#include "estimator/hooks/built_in.h"

namespace fitmill {

void Stretch::add(const Stretch& more) {
  steps += more.steps;
  rows += more.rows;
  seconds += more.seconds;
  if (more.rows > 0) loss += (more.loss - loss) * more.rows / rows;
}

void to_json(nlohmann::json& json, const Stretch& stretch) {
  json = {{"steps", stretch.steps},
          {"rows", stretch.rows},
          {"seconds", stretch.seconds},
          {"loss", stretch.loss}};
}

void from_json(const nlohmann::json& json, Stretch& stretch) {
  stretch = {json.at("steps"), json.at("rows"), json.at("seconds"), json.at("loss")};
}

Hooks built_in_hooks(const Run& run, const ModelDir& model_dir, LearningCurve& curve) {
  const RunConfig& config = run.config();
  Hooks hooks{nan_guard(), logging(), summaries(model_dir, curve),
              warm_up(config.optimizer.warmup_steps)};
  if (config.optimizer.schedule == "cosine") hooks.push_back(cosine_schedule(run.last_step()));
  if (config.optimizer.schedule == "plateau") hooks.push_back(plateau_schedule());
  if (run.has_validation()) hooks.push_back(early_stopping());
  hooks.push_back(best_model_keeper(model_dir, curve));
  for (const std::string& kind : config.exports.models)
    hooks.push_back(exporter(model_dir, kind, curve));
  if (config.train.keep_checkpoints > 0)
    hooks.insert(hooks.end(), {checkpoint_schedule(), signal_guard()});
  return hooks;
}

}  // namespace fitmill

#include "estimator/run.h"

#include <cmath>
#include <map>

#include "bundle/table_arrays.h"
#include "estimator/defaults.h"
#include "estimator/hooks/built_in.h"
#include "estimator/measure.h"
#include "fitmill/base/log.h"
#include "fitmill/base/progress.h"

namespace fitmill {

TrainingRun::TrainingRun(Parts parts, RunRecord record, RunProgress progress,
                         std::filesystem::path saved_weights, const Hooks& extra_hooks)
    : parts_(parts),
      record_(std::move(record)),
      progress_(std::move(progress)),
      saved_weights_(std::move(saved_weights)),
      steps_per_epoch_(divide_up(parts.data.facts().rows, parts.config.train.batch_size)),
      last_step_(last_step_of(parts.config.train, progress_.call_step, steps_per_epoch_)),
      hooks_(built_in_hooks(*this, parts.model_dir, record_.curve)) {
  hooks_.insert(hooks_.end(), extra_hooks.begin(), extra_hooks.end());
  for_each_named_hook([&](const std::string& name, Hook& hook) {
    if (progress_.hooks.contains(name)) hook.restore(progress_.hooks[name]);
  });
}

template <class Visit>
void TrainingRun::for_each_named_hook(const Visit& visit) const {
  std::map<std::string, int> seen;
  for (const auto& hook : hooks_) {
    const int earlier = seen[hook->name()]++;
    visit(earlier == 0 ? hook->name() : fmt::format("{} {}", hook->name(), earlier), *hook);
  }
}

TrainReport TrainingRun::train() {
  const uint64_t first_step = step();
  try {
    for (const auto& hook : hooks_) hook->begin(*this);
    while (!is_over()) run_loop();
    if (has_validation() && !is_validated()) validate();

    // A call that is killed while its hooks end must come back here, and not start another.
    request_checkpoint();
    checkpoint_if_wanted();
    record_.finished = true;
    for (const auto& hook : hooks_) hook->end(*this);
    progress_.is_call_finished = true;
    if (config().train.keep_checkpoints > 0)
      update_checkpoint(parts_.model_dir.checkpoints().path_of(step()), progress_);
    parts_.model_dir.publish();
  } catch (const std::exception&) {
    std::string results = parts_.model_dir.describe_results(record_.run_id);
    try {
      parts_.model_dir.publish();
    } catch (const Error&) {
      results = "What it had uploaded before is whole.";
    }
    log::info("The run stopped after step {}. {}", with_commas(step()), results);
    throw;
  }
  const uint64_t evicted = parts_.trainer.counters().evicted;
  if (evicted > 0) {
    log::info("To stay within table.max_megabytes, {} stale rows were evicted. {} are left.",
              with_commas(evicted),
              with_commas(WholeTable{network().table, parts_.trainer.split_table()}.size()));
  }
  return {.training_rows = parts_.data.facts().rows,
          .validation_rows = has_validation() ? parts_.validation->row_count() : 0,
          .columns = parts_.data.facts().columns,
          .epochs = progress_.epochs,
          .steps = step(),
          .first_step = first_step,
          .stopped_early = progress_.was_stopped && step() < last_step_,
          .checkpoint_seconds = checkpoint_seconds_,
          .best = read_run_record(parts_.model_dir.best()),
          .evicted_rows = evicted};
}

void TrainingRun::run_loop() {
  checkpoint_if_wanted();
  const uint64_t validation_step = next_validation(config().valid, step(), steps_per_epoch_);
  loop_end_ = step() + std::min<uint64_t>(last_step_ - step(), config().train.iterations_per_loop);
  if (steps_per_epoch_ > 0) end_loop_by(round_up(step() + 1, steps_per_epoch_));
  if (has_validation()) end_loop_by(validation_step);
  for (const auto& hook : hooks_) hook->before_loop(*this);
  if (std::exchange(has_unpublished_model_, false)) parts_.model_dir.publish();
  if (is_over()) return;

  take_steps();
  if (loop_.steps == 0) return;
  for (const auto& hook : hooks_) hook->after_loop(*this);
  if (has_validation() && step() == validation_step) validate();
}

void TrainingRun::take_steps() {
  const Stopwatch clock;
  const bool starts_epoch = steps_per_epoch_ > 0 && step() % steps_per_epoch_ == 0;
  loop_ = parts_.trainer.take_steps(parts_.data, {step(), loop_end_}, [&](uint64_t number) {
    rates_ = {};
    for (const auto& hook : hooks_) hook->scale_rates(number, rates_);
    return rates_;
  });
  progress_.step += loop_.steps;
  has_run_dry_ = step() < loop_end_ && std::isfinite(loop_.loss);
  if (loop_.steps == 0) return;
  loop_.seconds = clock.seconds();
  if (starts_epoch) progress_.epochs.emplace_back();
  if (steps_per_epoch_ > 0) progress_.epochs.back().add(loop_);
  progress_.validation = nullptr;
  if (!has_validation()) progress_.best_step = -1;
  saved_weights_.clear();
}

void TrainingRun::validate() {
  const Encoder& encoder = parts_.data.encoder();
  const auto [outcomes, unseen] = parts_.trainer.validate(*parts_.validation);
  Metrics metrics =
      measure_heads(encoder.encoding().targets.labels, parts_.trainer.heads(), outcomes);
  const std::vector<Feature>& features = encoder.encoding().features;
  for (size_t i = 0; i < features.size() && !unseen.empty(); ++i) {
    if (features[i].has_open_values())
      metrics.unseen[features[i].name] =
          static_cast<double>(unseen[encoder.field_of(i)]) / metrics.rows;
  }
  const std::string& metric = config().valid.metric;
  const double score = badness(metric, metrics[metric]);
  if (std::isnan(score)) {
    throw Error("valid.metric: {} is undefined on the validation rows", title_of(metric))
        .with_hint("validate on more rows, or choose another metric");
  }
  progress_.validation = metrics;
  if (progress_.best_step < 0 || score < progress_.best_badness) {
    progress_.best_step = step();
    progress_.best_badness = score;
  }
  for (const auto& hook : hooks_) hook->after_evaluation(*this, metrics);
}

void TrainingRun::end_loop_by(uint64_t step) {
  if (step > progress_.step) loop_end_ = std::min(loop_end_, step);
}

Snapshot TrainingRun::snapshot() const {
  Snapshot model{parts_.data.encoder(), network(), record_, saved_weights_,
                 parts_.trainer.split_table()};
  model.run.step = step();
  if (is_validated()) model.run.validation = progress_.validation.get<Metrics>();
  return model;
}

void TrainingRun::save_model(const std::filesystem::path& folder) {
  const std::filesystem::path weights = save_bundle(folder, snapshot());
  if (!std::filesystem::exists(saved_weights_)) saved_weights_ = weights;
  has_unpublished_model_ = true;
}

void TrainingRun::checkpoint_if_wanted() {
  if (!std::exchange(is_checkpoint_wanted_, false) || config().train.keep_checkpoints == 0) return;
  const Stopwatch clock;
  progress_.counters = parts_.trainer.counters();
  for_each_named_hook([&](const std::string& name, const Hook& hook) {
    if (nlohmann::json state = hook.save(); !state.is_null())
      progress_.hooks[name] = std::move(state);
  });
  const NumberedFolders folders = parts_.model_dir.checkpoints();
  const std::filesystem::path folder = folders.path_of(step());
  if (std::filesystem::exists(folder)) {
    update_checkpoint(folder, progress_);
    return parts_.model_dir.publish();
  }
  std::string weights;
  folders.add(step(), config().train.keep_checkpoints, [&](const std::filesystem::path& draft) {
    weights =
        save_checkpoint(draft, snapshot(), parts_.trainer.dense_state(), progress_, parts_.pool);
  });
  saved_weights_ = folder / weights;
  parts_.model_dir.publish();
  checkpoint_seconds_ += clock.seconds();
}

}  // namespace fitmill

// The hooks that decide when checkpoints and models are saved. Models are saved before the next
// loop and at the end, which is after any checkpoint of their step, so that they share its weights.

#include <cmath>

#include "estimator/hooks/built_in.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/range.h"

namespace fitmill {
namespace {

class CheckpointSchedule final : public Hook {
 public:
  void before_loop(Run& run) override {
    if (const uint64_t steps = run.config().train.checkpoint_steps; steps > 0)
      run.end_loop_by(round_up(run.step() + 1, steps));
    if (!saving_) return;
    last_cost_ = saving_->seconds();
    saving_.reset();
    since_saved_ = {};
  }

  void after_loop(Run& run) override {
    constexpr double kDefaultSeconds = 60;
    constexpr double kLargestShare = 0.02;
    const TrainOptions& train = run.config().train;
    double seconds = train.checkpoint_seconds;
    if (seconds == 0)
      seconds = train.checkpoint_steps > 0 ? INFINITY
                                           : std::max(kDefaultSeconds, last_cost_ / kLargestShare);
    if (since_saved_.seconds() >= seconds ||
        (train.checkpoint_steps > 0 && run.step() % train.checkpoint_steps == 0)) {
      run.request_checkpoint();
      saving_.emplace();
    }
  }

  void after_evaluation(Run& /*run*/, const Metrics& /*metrics*/) override {
    if (saving_) saving_.emplace();
  }

 private:
  Stopwatch since_saved_;
  std::optional<Stopwatch> saving_;
  double last_cost_ = 0;
};

// Without validation, the best model is taken to be the latest.
bool is_new_best(const Run& run) {
  if (run.has_validation()) return run.is_best();
  return run.step() > 0 && run.steps_per_epoch() > 0 && run.step() % run.steps_per_epoch() == 0;
}

class BestModelKeeper final : public Hook {
 public:
  BestModelKeeper(std::filesystem::path folder, const LearningCurve& curve)
      : folder_(std::move(folder)), curve_(curve) {}

  void before_loop(Run& run) override {
    if (!is_new_best(run)) return;
    run.save_model(folder_);
    has_saved_ = true;
  }

  void end(Run& run) override {
    if (run.is_best() || !run.has_validation()) return run.save_model(folder_);
    try {
      if (!has_saved_) verify_bundle(folder_);
    } catch (const Error& error) {
      throw Error(error)
          .with_hint(
              "this was the run's best model; use one of its checkpoints, or train anew with "
              "--overwrite")
          .as_failure();
    }
    mark_finished(folder_, curve_);
  }

 private:
  std::filesystem::path folder_;
  bool has_saved_ = false;
  const LearningCurve& curve_;
};

class Exporter final : public Hook {
 public:
  Exporter(NumberedFolders folders, std::string kind, const LearningCurve& curve)
      : folders_(std::move(folders)), kind_(std::move(kind)), curve_(curve) {}

  void before_loop(Run& run) override {
    if (kind_ != "final" && (is_new_best(run) || (kind_ == "latest" && run.is_validated())))
      add_version(run);
  }

  void end(Run& run) override {
    if (kind_ != "best" || run.is_best() || !run.has_validation()) add_version(run);
    if (const auto steps = folders_.steps(); !steps.empty())
      mark_finished(folders_.path_of(steps[0]), curve_);
  }

 private:
  void add_version(Run& run) const {
    // A run that has resumed may come by a step again, with the same weights.
    if (std::filesystem::exists(folders_.path_of(run.step()))) return;
    folders_.add(run.step(), run.config().exports.keep,
                 [&](const auto& draft) { run.save_model(draft); });
  }

  NumberedFolders folders_;
  std::string kind_;
  const LearningCurve& curve_;
};

}  // namespace

std::shared_ptr<Hook> checkpoint_schedule() { return std::make_shared<CheckpointSchedule>(); }

std::shared_ptr<Hook> best_model_keeper(const ModelDir& model_dir, const LearningCurve& curve) {
  return std::make_shared<BestModelKeeper>(model_dir.best(), curve);
}

std::shared_ptr<Hook> exporter(const ModelDir& model_dir, const std::string& kind,
                               const LearningCurve& curve) {
  return std::make_shared<Exporter>(model_dir.exports(kind), kind, curve);
}

}  // namespace fitmill

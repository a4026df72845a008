// The hooks that decide how fast a run learns, and for how long.

#include <cmath>
#include <numbers>

#include "estimator/defaults.h"
#include "estimator/hooks/built_in.h"
#include "fitmill/base/log.h"

namespace fitmill {
namespace {

// Counts the validations since `valid.metric` last gained.
struct Stall {
  double best = std::numeric_limits<double>::max();
  int64_t count = 0;

  void add(const Run& run, const Metrics& metrics) {
    // A smaller share is kept as the best model so far, but does not prolong the run.
    constexpr double kLeastGain = 1e-4;
    // One that only closes a call would make a run that is cut into calls differ from a whole one.
    if (run.step() == 0 ||
        next_validation(run.config().valid, run.step() - 1, run.steps_per_epoch()) != run.step())
      return;
    const std::string& metric = run.config().valid.metric;
    const double score = badness(metric, metrics[metric]);
    count = score < best - kLeastGain * std::abs(best) ? 0 : count + 1;
    best = std::min(best, score);
  }

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Stall, best, count)
};

class WarmUp final : public Hook {
 public:
  explicit WarmUp(int64_t steps) : steps_(steps) {}

  void scale_rates(uint64_t step, Rates& rates) const override {
    rates.dense *= std::min(1.0, (step + 1.0) / (steps_ + 1.0));
  }

 private:
  int64_t steps_;
};

class Cosine final : public Hook {
 public:
  explicit Cosine(uint64_t last_step) : last_step_(last_step) {}

  void scale_rates(uint64_t step, Rates& rates) const override {
    rates.scale((1 + std::cos(std::numbers::pi * step / last_step_)) / 2);
  }

  [[nodiscard]] std::string name() const override { return "cosine"; }
  [[nodiscard]] nlohmann::json save() const override { return last_step_; }
  void restore(const nlohmann::json& state) override {
    if (state == last_step_) return;
    throw Error("the cosine schedule was to end at step {}, and cannot now end at step {}",
                with_commas(state), with_commas(last_step_))
        .with_hint(
            "keep train.epochs and train.max_steps as they were, or go on with --warm-start");
  }

 private:
  uint64_t last_step_;
};

class Plateau final : public Hook {
 public:
  void after_evaluation(Run& run, const Metrics& metrics) override {
    const OptimizerOptions& options = run.config().optimizer;
    stall_.add(run, metrics);
    if (stall_.count < options.plateau_patience) return;
    stall_.count = 0;
    factor_ *= options.plateau_factor;
    log::info("On a plateau: the learning rate is now {:g}.", options.learning_rate * factor_);
  }

  void scale_rates(uint64_t /*step*/, Rates& rates) const override { rates.scale(factor_); }

  [[nodiscard]] std::string name() const override { return "plateau"; }
  [[nodiscard]] nlohmann::json save() const override {
    return {{"stall", stall_}, {"factor", factor_}};
  }
  void restore(const nlohmann::json& state) override {
    stall_ = state.at("stall");
    factor_ = state.at("factor");
  }

 private:
  Stall stall_;
  double factor_ = 1;
};

class EarlyStopping final : public Hook {
 public:
  void begin(Run& run) override { stop_if_stalled(run); }

  void after_evaluation(Run& run, const Metrics& metrics) override {
    stall_.add(run, metrics);
    step_ = run.step();
    stop_if_stalled(run);
  }

  [[nodiscard]] std::string name() const override { return "early stopping"; }
  [[nodiscard]] nlohmann::json save() const override {
    return {{"stall", stall_}, {"step", step_}};
  }
  void restore(const nlohmann::json& state) override {
    stall_ = state.at("stall");
    step_ = state.at("step");
  }

 private:
  void stop_if_stalled(Run& run) const {
    const ValidationOptions& options = run.config().valid;
    if (options.patience == 0 || stall_.count < options.patience || step_ < options.min_steps ||
        run.step() >= run.last_step())
      return;
    log::info("Stopping early: no gain in {} validations.", stall_.count);
    run.request_stop();
  }

  Stall stall_;
  /// Of the last validation.
  int64_t step_ = 0;
};

}  // namespace

std::shared_ptr<Hook> warm_up(int64_t steps) { return std::make_shared<WarmUp>(steps); }
std::shared_ptr<Hook> cosine_schedule(uint64_t last_step) {
  return std::make_shared<Cosine>(last_step);
}
std::shared_ptr<Hook> plateau_schedule() { return std::make_shared<Plateau>(); }
std::shared_ptr<Hook> early_stopping() { return std::make_shared<EarlyStopping>(); }

}  // namespace fitmill

#pragma once

#include <memory>
#include <typeinfo>

#include "fitmill/bundle/bundle.h"
#include "fitmill/estimator/config.h"

namespace fitmill {

/// Factors on the learning rate.
struct Rates {
  double dense = 1;
  double table = 1;

  void scale(double factor) {
    dense *= factor;
    table *= factor;
  }
};

/// Some consecutive steps.
struct Stretch {
  uint64_t steps = 0;
  uint64_t rows = 0;
  /// Reading and steps, without validation and saving.
  double seconds = 0;
  /// The mean over the rows, which is NaN if the last step's was.
  double loss = 0;

  void add(const Stretch& more);
};

void to_json(nlohmann::json& json, const Stretch& stretch);
void from_json(const nlohmann::json& json, Stretch& stretch);

/// A training run, as its hooks see it.
class Run {
 public:
  /// The last step of a run that goes on until its input_fn ends.
  static constexpr uint64_t kOpenEnded = UINT64_MAX;

  virtual ~Run() = default;

  /// With a value chosen for each setting that was left open.
  [[nodiscard]] virtual const RunConfig& config() const = 0;
  [[nodiscard]] virtual const Network& network() const = 0;

  /// How many steps have run, over all calls of `train`.
  [[nodiscard]] virtual uint64_t step() const = 0;
  [[nodiscard]] virtual uint64_t last_step() const = 0;
  /// 0 for an input_fn.
  [[nodiscard]] virtual uint64_t steps_per_epoch() const = 0;

  /// The last loop.
  [[nodiscard]] virtual const Stretch& loop() const = 0;

  /// Those of the last step.
  [[nodiscard]] virtual Rates rates() const = 0;

  [[nodiscard]] virtual bool has_validation() const = 0;
  /// Whether this step has been validated, and whether with the best `valid.metric` so far.
  [[nodiscard]] virtual bool is_validated() const = 0;
  [[nodiscard]] virtual bool is_best() const = 0;

  /// Ends the run before another step. Its last step is still validated and saved.
  virtual void request_stop() = 0;
  /// Has a checkpoint saved before another step.
  virtual void request_checkpoint() = 0;
  /// From `before_loop`, ends the coming loop at this step if it would pass it.
  virtual void end_loop_by(uint64_t step) = 0;

  /// Saves the present weights as a bundle, marked finished if this is called from `end`.
  virtual void save_model(const std::filesystem::path& folder) = 0;
};

/// Acts between the loops of a run, on the thread that called `train`. An exception ends the run.
class Hook {
 public:
  virtual ~Hook() = default;

  /// After any checkpoint has been restored.
  virtual void begin(Run& /*run*/) {}
  virtual void before_loop(Run& /*run*/) {}
  virtual void after_loop(Run& /*run*/) {}
  virtual void after_evaluation(Run& /*run*/, const Metrics& /*metrics*/) {}
  /// Only if the run ends well.
  virtual void end(Run& /*run*/) {}

  /// Changes the rates of one step, counted from 0.
  virtual void scale_rates(uint64_t /*step*/, Rates& /*rates*/) const {}

  /// State for checkpoints, which a hook of the same name gets back when a run resumes.
  [[nodiscard]] virtual nlohmann::json save() const { return nullptr; }
  virtual void restore(const nlohmann::json& /*state*/) {}
  [[nodiscard]] virtual std::string name() const { return typeid(*this).name(); }
};

using Hooks = std::vector<std::shared_ptr<Hook>>;

}  // namespace fitmill

#pragma once

#include "estimator/model_dir.h"
#include "estimator/trainer.h"
#include "fitmill/estimator/reports.h"

namespace fitmill {

/// How far a run has come: what a checkpoint holds of it, besides its hooks' state.
struct RunProgress {
  uint64_t step = 0;
  /// The step at which the call of `train` began, and whether that call came to its end.
  uint64_t call_step = 0;
  bool is_call_finished = false;
  /// Whether a hook has asked that call to stop.
  bool was_stopped = false;
  std::string stream_identity;
  std::vector<Stretch> epochs;
  /// The metrics of this step, or null.
  nlohmann::json validation;
  /// The step with the best `valid.metric`, and its badness. The step is -1 if there is none.
  int64_t best_step = -1;
  double best_badness = 0;
  Trainer::Counters counters;
  nlohmann::json hooks = nlohmann::json::object();

  void begin_call() {
    call_step = step;
    is_call_finished = was_stopped = false;
  }

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(RunProgress, step, call_step, is_call_finished, was_stopped,
                                 stream_identity, epochs, validation, best_step, best_badness,
                                 counters, hooks)
};

/// The loops of one call of `train`, with its validations and its hooks.
class TrainingRun final : public Run {
 public:
  /// All of these must outlive it.
  struct Parts {
    const RunConfig& config;
    TrainingData& data;
    /// May be null.
    EvaluationData* validation;
    Trainer& trainer;
    ModelDir& model_dir;
    ThreadPool& pool;
  };

  /// `record` has what each saved model says of the run as a whole. `saved_weights` may name a file
  /// with the trainer's weights.
  TrainingRun(Parts parts, RunRecord record, RunProgress progress,
              std::filesystem::path saved_weights, const Hooks& extra_hooks);

  TrainReport train();

  [[nodiscard]] const RunConfig& config() const override { return parts_.config; }
  [[nodiscard]] const Network& network() const override { return parts_.trainer.network(); }
  [[nodiscard]] uint64_t step() const override { return progress_.step; }
  [[nodiscard]] uint64_t last_step() const override { return last_step_; }
  [[nodiscard]] uint64_t steps_per_epoch() const override { return steps_per_epoch_; }
  [[nodiscard]] const Stretch& loop() const override { return loop_; }

  [[nodiscard]] Rates rates() const override { return rates_; }
  [[nodiscard]] bool has_validation() const override { return parts_.validation != nullptr; }
  [[nodiscard]] bool is_validated() const override { return !progress_.validation.is_null(); }
  [[nodiscard]] bool is_best() const override {
    return std::cmp_equal(progress_.best_step, step());
  }
  void request_stop() override { progress_.was_stopped = true; }
  void request_checkpoint() override { is_checkpoint_wanted_ = true; }
  void end_loop_by(uint64_t step) override;
  void save_model(const std::filesystem::path& folder) override;

 private:
  [[nodiscard]] bool is_over() const {
    return step() >= last_step_ || progress_.was_stopped || has_run_dry_;
  }
  [[nodiscard]] Snapshot snapshot() const;

  template <class Visit>
  void for_each_named_hook(const Visit& visit) const;
  void run_loop();
  void take_steps();
  void validate();
  void checkpoint_if_wanted();

  Parts parts_;
  RunRecord record_;
  RunProgress progress_;
  std::filesystem::path saved_weights_;
  uint64_t steps_per_epoch_;
  uint64_t last_step_;
  Hooks hooks_;
  uint64_t loop_end_ = 0;
  Stretch loop_;
  Rates rates_;
  bool has_run_dry_ = false;
  bool is_checkpoint_wanted_ = false;
  bool has_unpublished_model_ = false;
  double checkpoint_seconds_ = 0;
};

}  // namespace fitmill

#include "estimator/training_call.h"

#include <numeric>

#include "estimator/device_trainer.h"
#include "estimator/lineage.h"
#include "estimator/measure.h"
#include "estimator/run.h"
#include "estimator/shard_trainer.h"
#include "estimator/team/member.h"
#include "fitmill/base/log.h"
#include "fitmill/storage/uri.h"

namespace fitmill {
namespace {

double mean_weight(const Batch& sample) {
  const double sum = std::accumulate(sample.weights.begin(), sample.weights.end(), 0.0);
  return sum > 0 ? sum / sample.rows : 1;
}

std::shared_ptr<const device::Device> device_for(const TrainOptions& train) {
  if (train.device == "cpu" && train.precision == "bf16")
    throw Error("train.precision=bf16 needs a GPU").with_hint("add --device cuda, or leave it out");
  return device::open_device(train.device);
}

class TrainingCall {
 public:
  /// `member` must outlive it.
  TrainingCall(RunConfig config, ModelFn model_fn, Member& member)
      : config_(std::move(config)),
        model_fn_(std::move(model_fn)),
        device_(device_for(config_.train)),
        model_dir_(config_.model_dir),
        member_(member) {
    identity_.given = fixed_settings(config_);
    if (!config_.train.warm_start.empty()) {
      parent_.emplace(config_.train.warm_start, LocalModel::Part::kAll);
      start_ = load_parent(config_, parent_->path(), model_fn_);
      identity_.parent = start_->checked_weights_name();
      inherit_rates(start_->run(), config_);
    }
    if (!config_.train.overwrite) find_earlier_run();
  }

  TrainReport run(const Data& data, const Data& valid, const Hooks& hooks) {
    const Encoding* const known = start_ ? &start_->encoder().encoding() : nullptr;
    RunData rows({data, valid, known, progress_.call_step}, config_, member_.workforce(),
                 member_.pool());
    TrainingData& training = rows.training();
    identity_.training = training.facts().identity;
    identity_.validation = rows.validation_identity();
    identity_.chosen = fixed_settings(config_);
    if (earlier_) check_resumable(*earlier_, training.facts().stream_identity);
    const RunIdentity& identity = earlier_ ? *earlier_ : identity_;
    const RunRecord record{
        .settings = model_settings(config_), .run_id = identity.id(), .parent = identity.parent};

    const Encoding& encoding = training.encoder().encoding();
    const Heads heads = start_ ? start_->network().heads
                               : Heads(encoding.targets.labels, training.facts().sample,
                                       config_.model.head_weights);
    check_metric(encoding.targets.labels, heads);
    Trainer& trainer = make_trainer(training.encoder().layout(), heads);
    Briefing briefing{.settings = record.settings,
                      .encoding = encoding,
                      .heads = heads.to_json(),
                      .data = fingerprint_of(rows),
                      .call_step = progress_.call_step,
                      .counters = {.mean_weight = mean_weight(training.facts().sample)}};
    load_start(trainer, briefing);
    progress_.stream_identity = training.facts().stream_identity;
    TrainingRun run({config_, training, rows.validation(), trainer, model_dir_, member_.pool()},
                    record, progress_, checkpoint_ ? checkpoint_->weights() : "", hooks);
    briefing.has_more_epochs = run.last_step() > run.step() + run.steps_per_epoch();
    briefing.counts_keys = config_.table.min_count > 1 && run.last_step() > run.step();
    if (team_trainer_ != nullptr) team_trainer_->brief(briefing);
    rows.start(trainer.shards(), briefing.has_more_epochs, briefing.counts_keys);
    start_.reset();
    checkpoint_.reset();
    parent_.reset();
    if (briefing.counts_keys) {
      const auto [all, admitted] =
          trainer.count_keys(training, run.steps_per_epoch(), config_.table.min_count);
      log::info("Of {} keys, {} come at least {} times, and get rows.", with_commas(all),
                with_commas(admitted), with_commas(config_.table.min_count));
    }
    trainer.start();

    model_dir_.begin(identity, /*is_new=*/!earlier_);
    if (team_trainer_ != nullptr) team_trainer_->check_folder(model_dir_.path());
    write_rejections(rows.sources(), config_.data, below(model_dir_.uri(), kRejectsName));
    TrainReport report = run.train();
    report.files = rows.accounts();
    if (team_trainer_ == nullptr) return report;
    team_trainer_->dismiss();
    report.messages = team_trainer_->traffic().messages;
    report.message_bytes = team_trainer_->traffic().bytes;
    return report;
  }

 private:
  void find_earlier_run() {
    const nlohmann::json earlier = model_dir_.earlier_run();
    if (earlier.is_null()) return;
    resume_settings(earlier_.emplace(earlier.get<RunIdentity>()), config_);

    checkpoint_ = model_dir_.newest_checkpoint();
    if (!checkpoint_) {
      // Starting again comes to the same model, but must not put a finished one at risk unasked.
      const auto best = model_dir_.best_of(earlier_->id());
      if (best && best->finished)
        throw holds_another_run(model_dir_.uri(),
                                ", which is finished and has no sound checkpoint to go on from");
      return;
    }
    start_.emplace(checkpoint_->folder(), model_fn_);
    progress_ = checkpoint_->progress().get<RunProgress>();
    if (progress_.is_call_finished) progress_.begin_call();
  }

  void check_resumable(const RunIdentity& earlier, const std::string& stream) const {
    check_same_inputs(earlier, identity_, model_dir_.uri());
    if (progress_.step > progress_.call_step && !stream.empty() &&
        stream != progress_.stream_identity) {
      throw Error(Location{model_dir_.uri()},
                  "the input_fn gives other rows than it gave the call that was interrupted")
          .with_hint(
              "draw any randomness from InputContext::seed, or for a live source set "
              "Data::is_repeatable to false");
    }
  }

  // Before any step is spent on the run.
  void check_metric(std::span<const Labels> labels, const Heads& heads) const {
    std::vector<Outcomes> none = heads.no_outcomes();
    for (Outcomes& outcomes : none)
      outcomes.groups.resize(config_.eval.group_column.empty() ? 0 : 1);
    (void)badness(config_.valid.metric, measure_heads(labels, heads, none)[config_.valid.metric]);
  }

  Trainer& make_trainer(const Layout& layout, const Heads& heads) {
    const Trainer::Parts parts{config_, model_fn_, layout, heads, member_.pool()};
    if (!member_.is_alone()) {
      log::info("Training as the chief of {} process(es) that take rows, with the distribution {}.",
                member_.workforce().members, config_.cluster.distribution);
      return *(team_trainer_ = &member_.make_trainer(parts));
    }
    if (device_) return *(own_trainer_ = std::make_unique<DeviceTrainer>(parts, device_));
    return *(own_trainer_ = std::make_unique<ShardTrainer>(parts));
  }

  // Notes in `briefing` what it has loaded.
  void load_start(Trainer& trainer, Briefing& briefing) const {
    Trainer::Counters& counters = briefing.counters;
    if (parent_) briefing.weights = std::filesystem::absolute(parent_->path());
    if (start_) trainer.load_weights(start_->network());
    if (checkpoint_) {
      trainer.load_state(*checkpoint_, Restore::kAll);
      counters = progress_.counters;
      briefing.weights = briefing.state = std::filesystem::absolute(checkpoint_->folder());
    } else if (const auto state = start_ && parent_
                                      ? find_parent_state(config_, parent_->path(), start_->run())
                                      : std::nullopt) {
      trainer.load_state(*state, Restore::kOptimizerState);
      briefing.state = std::filesystem::absolute(state->folder());
      briefing.restore = Restore::kOptimizerState;
      counters.updates = state->progress().get<RunProgress>().counters.updates;
      log::info("Starting from the weights of {}, and the optimizer's state at its step {}.",
                printable(config_.train.warm_start), with_commas(state->progress()["step"]));
    } else if (start_) {
      log::info(
          "Starting from the weights of {}. It has no checkpoint of this optimizer, which starts "
          "afresh.",
          printable(config_.train.warm_start));
    }
    trainer.set_counters(counters);
  }

  RunConfig config_;
  ModelFn model_fn_;
  /// Null for the CPU.
  std::shared_ptr<const device::Device> device_;
  ModelDir model_dir_;
  Member& member_;
  RunIdentity identity_;
  std::optional<RunIdentity> earlier_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<LocalModel> parent_;
  /// The checkpoint's model, or else the parent.
  std::optional<Predictor> start_;
  RunProgress progress_;
  /// It has one or the other.
  std::unique_ptr<Trainer> own_trainer_;
  TeamTrainer* team_trainer_ = nullptr;
};

}  // namespace

TrainReport run_training(const RunConfig& config, const ModelFn& model_fn, const Data& data,
                         const Data& valid, const Hooks& hooks) {
  Member member(config);
  TrainReport report{.is_chief = false};
  member.take_part([&] {
    if (!member.is_chief()) return member.follow(config, model_fn, data, valid);
    report = TrainingCall(config, model_fn, member).run(data, valid, hooks);
  });
  return report;
}

}  // namespace fitmill

#include "estimator/training_call.h"

#include <numeric>

#include "estimator/defaults.h"
#include "estimator/device_trainer.h"
#include "estimator/lineage.h"
#include "estimator/measure.h"
#include "estimator/run.h"
#include "estimator/shard_trainer.h"
#include "estimator/tensor_input.h"
#include "estimator/training_files.h"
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
  TrainingCall(RunConfig config, ModelFn model_fn)
      : config_(std::move(config)),
        model_fn_(std::move(model_fn)),
        device_(device_for(config_.train)),
        model_dir_(config_.model_dir),
        pool_(config_.train.threads) {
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
    open_data(data, valid);
    identity_.chosen = fixed_settings(config_);
    if (earlier_) check_resumable(*earlier_);
    const RunIdentity& identity = earlier_ ? *earlier_ : identity_;
    const RunRecord record{
        .settings = model_settings(config_), .run_id = identity.id(), .parent = identity.parent};

    const std::vector<Labels>& labels = data_->encoder().encoding().targets.labels;
    const Heads heads = start_ ? start_->network().heads
                               : Heads(labels, data_->facts().sample, config_.model.head_weights);
    check_metric(labels, heads);
    const std::unique_ptr<Trainer> trainer = make_trainer(heads);
    load_start(*trainer);
    progress_.stream_identity = data_->facts().stream_identity;
    TrainingRun run({config_, *data_, validation_.get(), *trainer, model_dir_, pool_}, record,
                    progress_, checkpoint_ ? checkpoint_->weights() : "", hooks);
    const bool is_read_again = run.last_step() > run.step() + run.steps_per_epoch();
    const bool counts_keys = config_.table.min_count > 1 && run.last_step() > run.step();
    data_->start(config_, is_read_again || counts_keys);
    if (validation_files_) validation_files_->dataset().use_cache(config_.cache, is_read_again);
    start_.reset();
    checkpoint_.reset();
    parent_.reset();
    if (counts_keys) trainer->count_keys(*data_, run.steps_per_epoch(), config_.table.min_count);
    trainer->start();

    model_dir_.begin(identity, /*is_new=*/!earlier_);
    write_rejections(sources_, config_.data, below(model_dir_.uri(), kRejectsName));
    TrainReport report = run.train();
    report.files = std::move(accounts_);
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

  void open_data(const Data& data, const Data& valid) {
    const Encoding* const known = start_ ? &start_->encoder().encoding() : nullptr;
    const std::vector<FileInfo> valid_files =
        valid.files.empty() ? std::vector<FileInfo>() : list_data(valid.files, config_.data);
    if (!valid.empty() &&
        (!config_.valid.time_column.empty() || !config_.valid.group_column.empty()))
      throw Error(
          "valid.time_column and valid.group_column choose a holdout, which --valid takes the "
          "place of");

    TrainingFiles* files = nullptr;
    if (data.input_fn) {
      if (config_.table.min_count > 1)
        throw Error("table.min_count needs files, since an input_fn has no epoch to count over");
      choose_batches(config_.train, 0);
      data_ = std::make_unique<TrainingTensors>(data, config_, progress_.call_step, known);
    } else {
      std::vector<FileInfo> listed = list_data(data.files, config_.data);
      refuse_overlap(listed, valid_files);
      auto opened =
          std::make_unique<TrainingFiles>(std::move(listed), config_, valid.empty(), known, pool_);
      files = opened.get();
      add_source(files->source());
      data_ = std::move(opened);
    }
    const bool has_holdout = files != nullptr && files->has_holdout();
    choose_defaults(config_, data_->facts(), has_holdout || !valid.empty());
    identity_.training = data_->facts().identity;
    identity_.validation = nlohmann::json::array();

    if (has_holdout) {
      validation_ = files->holdout(config_);
    } else if (valid.input_fn) {
      validation_ = std::make_unique<EvaluationTensors>(valid.input_fn, data_->encoder(),
                                                        config_.train, config_.eval, pool_);
    } else if (!valid_files.empty()) {
      EvaluationFiles& held_out = validation_files_.emplace(
          valid_files, config_.data, data_->encoder(),
          EvalOptions{.group_column = config_.eval.group_column}.columns(), pool_);
      const Source& source = held_out.source();
      add_source(source);
      validation_ =
          std::make_unique<EvaluationRows>(held_out.dataset(), RowSet::all(source.row_count()),
                                           config_.eval, config_.train.batch_size, pool_);
      identity_.validation = identify(source);
      log::info("Validating on {} rows of the validation files.",
                with_commas(validation_->row_count()));
    } else {
      log::info("No rows are held out, so there is no validation and no early stopping.");
    }
  }

  void add_source(const Source& source) {
    sources_.push_back(&source);
    std::ranges::move(account_for(source), std::back_inserter(accounts_));
  }

  void check_resumable(const RunIdentity& earlier) const {
    check_same_inputs(earlier, identity_, model_dir_.uri());
    const std::string& stream = data_->facts().stream_identity;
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

  std::unique_ptr<Trainer> make_trainer(const Heads& heads) {
    const Trainer::Parts parts{config_, model_fn_, data_->encoder().layout(), heads, pool_};
    if (device_) return std::make_unique<DeviceTrainer>(parts, device_);
    return std::make_unique<ShardTrainer>(parts);
  }

  void load_start(Trainer& trainer) const {
    Trainer::Counters counters{.mean_weight = mean_weight(data_->facts().sample)};
    if (start_) trainer.load_weights(start_->network());
    if (checkpoint_) {
      trainer.load_state(*checkpoint_, Restore::kAll);
      counters = progress_.counters;
    } else if (const auto state = start_ && parent_
                                      ? find_parent_state(config_, parent_->path(), start_->run())
                                      : std::nullopt) {
      trainer.load_state(*state, Restore::kOptimizerState);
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
  ThreadPool pool_;
  RunIdentity identity_;
  std::optional<RunIdentity> earlier_;
  std::optional<Checkpoint> checkpoint_;
  std::optional<LocalModel> parent_;
  /// The checkpoint's model, or else the parent.
  std::optional<Predictor> start_;
  RunProgress progress_;
  std::unique_ptr<TrainingData> data_;
  std::optional<EvaluationFiles> validation_files_;
  std::unique_ptr<EvaluationData> validation_;
  std::vector<const Source*> sources_;
  std::vector<FileAccount> accounts_;
};

}  // namespace

TrainReport run_training(RunConfig config, const ModelFn& model_fn, const Data& data,
                         const Data& valid, const Hooks& hooks) {
  return TrainingCall(std::move(config), model_fn).run(data, valid, hooks);
}

}  // namespace fitmill

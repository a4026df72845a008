#include "estimator/run.h"

#include <cmath>

#include "estimator/defaults.h"
#include "estimator/evaluation.h"
#include "fitmill/base/log.h"
#include "fitmill/base/progress.h"

namespace fitmill {
namespace {

// A smaller share of the log loss is kept as the best so far, but does not prolong the run.
constexpr double kLeastGain = 1e-4;

BinaryHead head_for(double positive_share) {
  return {static_cast<float>(std::log(positive_share / (1 - positive_share)))};
}

Order order_of(const TrainOptions& train) {
  return {static_cast<uint64_t>(train.seed), train.shuffle, static_cast<size_t>(train.batch_size),
          static_cast<size_t>(train.shards)};
}

}  // namespace

Run::Run(const std::filesystem::path& model_dir, Config config, TrainingData& data,
         ThreadPool& pool)
    : config_(std::move(config)),
      data_(data),
      pool_(pool),
      trainer_(config_, data.encoder().layout(), head_for(data.found().positive_share), pool),
      infeed_(data.training(), data.training_rows(), order_of(config_.train), pool),
      model_dir_(model_dir, config_.train.overwrite),
      last_step_(config_.train.epochs * infeed_.steps_per_epoch()),
      report_{data.training_rows().count(), data.validation_rows().count(),
              data.found().features.columns} {
  if (config_.train.max_steps > 0)
    last_step_ = std::min<uint64_t>(last_step_, config_.train.max_steps);
  // These say nothing about the model, and would make equal models' manifests differ.
  report_.best.settings = config_.settings().to_json();
  for (const char* const key :
       {"train.threads", "train.overwrite", "cache.dir", "cache.max_gigabytes"}) {
    report_.best.settings.erase(key);
  }
}

TrainReport Run::train() {
  log::info("Training {} with {} at {:g}: batches of {} in {} shard(s), on {} thread(s).",
            config_.model.name, config_.optimizer.name, config_.optimizer.learning_rate,
            with_commas(config_.train.batch_size), config_.train.shards, pool_.size());
  try {
    while (!is_over()) train_epoch();
  } catch (const std::exception&) {
    log::info("The run stopped after step {}. {}", with_commas(report_.steps),
              report_.best.step == 0
                  ? "It had saved no model."
                  : fmt::format("Its model of step {} is kept, marked unfinished.",
                                with_commas(report_.best.step)));
    throw;
  }
  if (!report_.best.finished) mark_finished(model_dir_.best());
  report_.best.finished = true;
  return report_;
}

void Run::train_epoch() {
  const uint64_t steps_per_epoch = infeed_.steps_per_epoch();
  const uint64_t end = std::min(report_.steps + steps_per_epoch, last_step_);
  const std::string title = fmt::format("epoch {}", report_.epochs.size() + 1);
  Progress progress(
      title, std::min(report_.training_rows, (end - report_.steps) * config_.train.batch_size));
  EpochReport& epoch = report_.epochs.emplace_back();
  double loss = 0;
  while (report_.steps < end && !is_over()) {
    const Stopwatch clock;
    infeed_.seek(report_.steps);
    loss += trainer_.step(infeed_, report_.steps);
    ++report_.steps;
    epoch.seconds += clock.seconds();
    epoch.rows += infeed_.row_count();
    epoch.mean_loss = loss / epoch.rows;
    progress.update(epoch.rows, epoch.mean_loss);
    if (report_.validation_rows > 0 &&
        (is_over() || is_validation_due(config_.valid, report_.steps, steps_per_epoch))) {
      validate();
    }
  }
  if (report_.validation_rows > 0) return;
  log::info("{}  {} rows/s  loss {:.4f}", title, with_commas(epoch.rows / epoch.seconds),
            epoch.mean_loss);
  save(std::nullopt);
}

void Run::validate() {
  const Metrics metrics =
      evaluate_rows(trainer_.network(), data_.validation(), data_.validation_rows(), pool_);
  const double best = report_.best.validation ? report_.best.validation->log_loss : INFINITY;
  const EpochReport& epoch = report_.epochs.back();
  log::info("epoch {:5.2f}  {:>9} rows/s  loss {:.4f} | validation log loss {:.4f}  AUC {}{}",
            static_cast<double>(report_.steps) / infeed_.steps_per_epoch(),
            with_commas(epoch.rows / epoch.seconds), epoch.mean_loss, metrics.log_loss,
            metrics.auc ? fmt::format("{:.4f}", *metrics.auc) : "undefined",
            metrics.log_loss < best ? "  best" : "");
  if (metrics.log_loss < best) save(metrics);
  validations_without_gain_ =
      metrics.log_loss < best * (1 - kLeastGain) ? 0 : validations_without_gain_ + 1;
  if (validations_without_gain_ >= config_.valid.patience && !is_over()) {
    log::info("Stopping early: no gain in {} validations.", validations_without_gain_);
    report_.stopped_early = true;
  }
}

void Run::save(const std::optional<Metrics>& validation) {
  const RunRecord run{is_over(), report_.steps, report_.best.settings, validation};
  save_bundle(model_dir_.best(), data_.encoder(), trainer_.network(), run);
  report_.best = run;
}

}  // namespace fitmill

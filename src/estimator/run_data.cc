#include "estimator/run_data.h"

#include "estimator/tensor_input.h"
#include "estimator/training_files.h"
#include "fitmill/base/log.h"

namespace fitmill {

RunData::RunData(const Request& request, RunConfig& config, Workforce workforce, ThreadPool& pool)
    : config_(config) {
  const auto& [data, valid, known, call_step] = request;
  const std::vector<FileInfo> valid_files =
      valid.files.empty() ? std::vector<FileInfo>() : list_data(valid.files, config.data);
  if (!valid.empty() && (!config.valid.time_column.empty() || !config.valid.group_column.empty()))
    throw Error(
        "valid.time_column and valid.group_column choose a holdout, which --valid takes the place "
        "of");

  TrainingFiles* files = nullptr;
  if (data.input_fn) {
    if (config.table.min_count > 1)
      throw Error("table.min_count needs files, since an input_fn has no epoch to count over");
    choose_batches(config.train, 0, workforce);
    training_ = std::make_unique<TrainingTensors>(data, config, call_step, known);
  } else {
    std::vector<FileInfo> listed = list_data(data.files, config.data);
    refuse_overlap(listed, valid_files);
    auto opened =
        std::make_unique<TrainingFiles>(std::move(listed), config, valid.empty(), known, pool);
    files = opened.get();
    add_source(files->source());
    training_ = std::move(opened);
    choose_batches(config.train, files->facts().rows, workforce);
  }
  const bool has_holdout = files != nullptr && files->has_holdout();
  choose_defaults(config, training_->facts(), has_holdout || !valid.empty());

  if (has_holdout) {
    validation_ = files->holdout(config);
  } else if (valid.input_fn) {
    validation_ = std::make_unique<EvaluationTensors>(valid.input_fn, training_->encoder(),
                                                      config.train, config.eval, pool);
  } else if (!valid_files.empty()) {
    open_validation_files(valid_files, pool);
  } else {
    log::info("No rows are held out, so there is no validation and no early stopping.");
  }
}

void RunData::open_validation_files(const std::vector<FileInfo>& files, ThreadPool& pool) {
  EvaluationFiles& held_out = validation_files_.emplace(
      files, config_.data, training_->encoder(),
      EvalOptions{.group_column = config_.eval.group_column}.columns(), pool);
  const Source& source = held_out.source();
  add_source(source);
  validation_ =
      std::make_unique<EvaluationRows>(held_out.dataset(), RowSet::all(source.row_count()),
                                       config_.eval, config_.train.batch_size, pool);
  validation_identity_ = identify(source);
  log::info("Validating on {} rows of the validation files.",
            with_commas(validation_->row_count()));
}

void RunData::add_source(const Source& source) {
  sources_.push_back(&source);
  std::ranges::move(account_for(source), std::back_inserter(accounts_));
}

void RunData::start(Range shards, bool has_more_epochs, bool is_counted) {
  training_->start(config_, shards, has_more_epochs || is_counted);
  if (validation_files_) validation_files_->dataset().use_cache(config_.cache, has_more_epochs);
}

}  // namespace fitmill

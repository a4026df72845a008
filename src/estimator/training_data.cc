#include "estimator/training_data.h"

#include "fitmill/base/log.h"

namespace fitmill {
namespace {

void refuse_overlap(std::span<const FileInfo> training, std::span<const FileInfo> validation) {
  for (const FileInfo& file : validation) {
    for (const FileInfo& other : training) {
      // Tiny files may well be alike for having a header and no rows.
      if (!file.is_same_file(other) && (file.size < 1024 || !have_same_contents(file, other)))
        continue;
      throw Error(
          Location{file.path}, "this file is given for both training and validation{}",
          file.path == other.path ? "" : fmt::format(": it is the same as {}", quote(other.path)))
          .with_hint("validate on other rows, or leave out --valid to hold some out");
    }
  }
}

Survey survey_for_training(std::span<const std::string> data, std::span<const std::string> valid,
                           const Config& config, ThreadPool& pool) {
  std::vector<FileInfo> files = list_files(data);
  if (!valid.empty()) {
    refuse_overlap(files, list_files(valid));
    if (!config.valid.time_column.empty() || !config.valid.group_column.empty()) {
      throw Error(
          "valid.time_column and valid.group_column choose a holdout, which --valid takes the "
          "place of");
    }
  }
  Survey found = survey(std::move(files), config, valid.empty(), pool);
  const Encoding& encoding = found.features.encoding;
  if (encoding.labels.column.empty()) {
    throw Error("no label column was named")
        .with_hint("add --label with one of {}", quote_some(encoding.schema.columns));
  }
  if (encoding.features.empty() && !encoding.schema.is_sparse) {
    throw Error("no column is left to learn from\n{}", describe(found.features.columns))
        .with_hint("give a column a role in features.number or features.category");
  }
  return found;
}

}  // namespace

TrainingData::TrainingData(std::span<const std::string> data, std::span<const std::string> valid,
                           const Config& config, ThreadPool& pool)
    : survey_(survey_for_training(data, valid, config, pool)),
      encoder_(survey_.features.encoding),
      training_(survey_.source, encoder_, encoder_.encoding().labels, pool.size()),
      validation_rows_(survey_.training_rows.complement()) {
  if (!valid.empty()) {
    const Encoding& encoding = encoder_.encoding();
    const Source& source = separate_source_.emplace(
        list_files(valid), options_like_training(config.data, encoding), &encoding, pool);
    if (source.row_count() == 0)
      throw Error(Location{source.files().front().path}, "the file has no rows");
    separate_.emplace(source, encoder_, encoding.labels, pool.size());
    validation_rows_ = RowSet::all(source.row_count());
  }
  report();
}

void TrainingData::use_cache(const Config& config) {
  const uint64_t rows = training_rows().count();
  const bool is_cut_short =
      config.train.max_steps > 0 &&
      std::cmp_less_equal(config.train.max_steps, divide_up(rows, config.train.batch_size));
  training_.use_cache(config.cache, config.train.epochs > 1 && !is_cut_short);
  if (separate_) separate_->use_cache(config.cache, config.train.epochs > 1 && !is_cut_short);
}

void TrainingData::report() const {
  const Labels& labels = encoder_.encoding().labels;
  const size_t files = survey_.source.files().size();
  log::info("{} rows in {} file{}. Label {}: {} ({:.3g}%) against {}.",
            with_commas(survey_.source.row_count()), with_commas(files), files == 1 ? "" : "s",
            quote(labels.column), quote(labels.positive), 100 * survey_.positive_share,
            quote(labels.negative));
  if (!survey_.features.columns.empty()) log::write(describe(survey_.features.columns));
  for (const ColumnReport& column : survey_.features.columns) {
    if (!column.leaks) continue;
    log::warn(
        "column {} alone nearly gives the label away, so it is a likely leak. If it is not known "
        "at prediction time, add it to features.ignore.",
        quote(column.name));
  }

  const std::string count = with_commas(validation_rows_.count());
  if (separate_) {
    log::info("Validating on the {} rows of the validation files.", count);
  } else if (validation_rows_.count() > 0) {
    log::info("Holding out {} rows for validation, {}.", count, survey_.holdout_method);
  } else {
    log::info("No rows are held out, so there is no validation and no early stopping.");
  }
}

}  // namespace fitmill

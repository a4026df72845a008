#include "estimator/training_files.h"

#include "fitmill/base/log.h"
#include "fitmill/data/sampling.h"

namespace fitmill {
namespace {

Survey checked(Survey found) {
  const Encoding& encoding = found.features.encoding;
  if (encoding.targets.labels.empty()) {
    if (encoding.schema.columns.empty()) {
      throw Error(Location{found.source.files()[0].path}, "these arrays have no labels")
          .with_hint("give the file of labels too, after this one");
    }
    throw Error("no label column was named")
        .with_hint("add --label with one of {}", quote_some(encoding.schema.columns));
  }
  if (encoding.features.empty() && encoding.schema.is_table()) {
    throw Error("no column is left to learn from\n{}", describe(found.features.columns))
        .with_hint("give a column a role in features.number or features.category");
  }
  return found;
}

}  // namespace

TrainingFiles::TrainingFiles(std::vector<FileInfo> files, const RunConfig& config, bool holds_out,
                             const Encoding* known, ThreadPool& pool)
    : pool_(pool),
      survey_(checked(survey(std::move(files), config, holds_out, known, pool))),
      encoder_(survey_.features.encoding),
      dataset_(survey_.source, encoder_, encoder_.encoding().targets, pool.size()),
      rows_(survey_.training_rows) {
  report();
  if (const double rate = config.train.negative_rate; rate < 1) {
    const std::vector<Labels>& labels = encoder_.encoding().targets.labels;
    if (labels.size() > 1 || labels[0].task != Task::kBinary)
      throw Error("train.negative_rate needs a single, binary label");
    rows_ = downsample_negatives(survey_.source, rows_, labels[0], rate, config.train.seed, pool);
    if (rows_.count() == 0) throw Error("train.negative_rate leaves no row to train on");
    log::info("Keeping {:g}% of the negatives, which leaves {} rows to train on.", 100 * rate,
              with_commas(rows_.count()));
  }
  facts_ = {rows_.count(), survey_.sample, survey_.keys_per_row, survey_.features.columns,
            identify(survey_.source)};
}

void TrainingFiles::start(const RunConfig& config, Range shards, bool is_read_again) {
  const TrainOptions& train = config.train;
  dataset_.use_cache(config.cache, is_read_again);
  const Order order{static_cast<uint64_t>(train.seed), train.shuffle,
                    static_cast<size_t>(train.batch_size), static_cast<size_t>(train.shards),
                    shards};
  infeed_ = std::make_unique<Infeed>(dataset_, rows_, order, pool_);
}

std::unique_ptr<EvaluationData> TrainingFiles::holdout(const RunConfig& config) {
  auto rows = std::make_unique<EvaluationRows>(dataset_, survey_.training_rows.complement(),
                                               config.eval, config.train.batch_size, pool_);
  log::info("Holding out {} rows for validation, {}.", with_commas(rows->row_count()),
            survey_.holdout_method);
  return rows;
}

void TrainingFiles::report() const {
  const std::vector<Labels>& labels = encoder_.encoding().targets.labels;
  const size_t files = survey_.source.files().size();
  std::string text = fmt::format("{} rows in {} file{}.", with_commas(survey_.source.row_count()),
                                 with_commas(files), files == 1 ? "" : "s");
  for (size_t head = 0; head < labels.size(); ++head) {
    double sum = 0;
    for (size_t row = 0; row < survey_.sample.rows; ++row)
      sum += survey_.sample.labels[row * labels.size() + head];
    text += " Label " + describe(labels[head]);
    text += labels[head].task == Task::kBinary
                ? fmt::format(", {:.3g}% positive.", 100 * sum / survey_.sample.rows)
                : ".";
  }
  log::write(text);
  std::vector<ColumnReport> columns = survey_.features.columns;
  for (ColumnReport& column : columns) column.label_rates.reset();
  if (!columns.empty()) log::write(describe(columns));
  for (const ColumnReport& column : survey_.features.columns) {
    if (!column.leaks) continue;
    log::warn(
        "column {} alone nearly gives the label away, so it is a likely leak. If it is not known "
        "at prediction time, add it to features.ignore.",
        quote(column.name));
  }
}

nlohmann::json identify(const Source& source) {
  auto files = nlohmann::json::array();
  for (size_t file = 0; file < source.files().size(); ++file) {
    files.push_back(
        {{"path", printable(source.files()[file].path)}, {"checksum", source.checksum_of(file)}});
  }
  return files;
}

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

}  // namespace fitmill

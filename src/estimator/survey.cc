#include "estimator/survey.h"
#include <cmath>
#include <ranges>

#include <algorithm>
#include <numeric>

#include "fitmill/base/log.h"
#include "fitmill/data/holdout.h"
#include "fitmill/data/sampling.h"
#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

// Every column but the targets, and those that the holdout is chosen by: validation would only ever
// see new values of these. One that the user names as a feature stays.
std::vector<std::string> candidate_features(const Schema& schema, const RunConfig& config,
                                            const Targets& targets) {
  const FeatureOptions& options = config.features;
  const auto is_asked_for = [&](const std::string& name) {
    return NameIndex(options.columns).find(name) || NameIndex(options.number).find(name) ||
           NameIndex(options.category).find(name) || NameIndex(options.ignore).find(name);
  };
  const std::vector<std::string> taken = targets.columns();
  std::vector<std::string> names;
  for (const std::string& name : schema.columns) {
    const bool splits = equal_ignoring_case(name, config.valid.time_column) ||
                        equal_ignoring_case(name, config.valid.group_column);
    if (std::ranges::count(taken, name) == 0 && schema.is_table() &&
        (!splits || is_asked_for(name)))
      names.push_back(name);
  }
  return names;
}

double count_keys(const Encoding& encoding, const RawRows& sample) {
  if (encoding.schema.is_sparse)
    return static_cast<double>(sample.sparse.starts.back()) / sample.count;
  double keys = 0;
  for (const Feature& feature : encoding.features)
    keys += feature.number ? feature.number->token_count() : 1;
  return keys;
}

// Roles and leaks are judged against two classes: those either side of the first label's median.
std::vector<float> halve_labels(const Batch& sample, const Targets& targets) {
  std::vector<float> labels(sample.rows);
  for (size_t row = 0; row < sample.rows; ++row)
    labels[row] = sample.labels[row * targets.labels.size()];
  if (targets.labels[0].task == Task::kBinary) return labels;
  std::vector<float> sorted = labels;
  std::ranges::sort(sorted);
  const float median = sorted[sorted.size() / 2];
  for (float& label : labels)
    label = label > median || (label == median && median > sorted[0]) ? 1 : 0;
  return labels;
}

void check_sample(const Batch& sample, const Targets& targets) {
  if (!sample.weights.empty() && std::ranges::max(sample.weights) == 0)
    throw Error("column {}: every weight is 0", quote(targets.weight_column));
  const size_t heads = targets.labels.size();
  for (size_t head = 0; head < heads; ++head) {
    if (targets.labels[head].task != Task::kRegression) continue;
    const auto [low, high] = std::ranges::minmax(
        std::views::iota(size_t{0}, sample.rows) |
        std::views::transform([&](size_t row) { return sample.labels[row * heads + head]; }));
    // A float then has under a few hundred values to tell them apart by.
    if (high - low < 2e-5F * std::abs(high)) {
      throw Error(
          "column {}: the labels are all about {:g}, too alike for the 32-bit floats that hold "
          "them",
          quote(targets.labels[head].column), high)
          .with_hint("if they do differ, subtract a constant from them");
    }
  }
}

void fit(Survey& found, const RunConfig& config, const Targets& targets, const Encoding* known,
         ThreadPool& pool) {
  const Schema& schema = found.source.schema();
  const auto names =
      known != nullptr ? std::vector<std::string>() : candidate_features(schema, config, targets);
  std::vector<std::string> columns = names;
  std::ranges::copy(targets.columns(), std::back_inserter(columns));
  const SampledRows sampled(found.source, found.training_rows, columns, config.train.seed);
  found.sample.rows = sampled.rows().count;
  targets.encode(sampled.rows(), found.sample);
  check_sample(found.sample, targets);

  if (known != nullptr) {
    found.features.encoding = *known;
  } else {
    const Sample sample{.schema = schema,
                        .names = names,
                        .rows = sampled.rows(),
                        .labels = targets.labels.empty() ? std::vector<float>()
                                                         : halve_labels(found.sample, targets),
                        .population = found.training_rows.count(),
                        .null_values = config.data.null_values};
    found.features = fit_features(sample, config.features, pool);
    // A column that merely tells some classes from the rest gives nothing away.
    if (!targets.labels.empty() && targets.labels[0].task == Task::kMulticlass) {
      for (ColumnReport& column : found.features.columns) column.leaks = false;
    }
  }
  found.features.encoding.targets = targets;
  found.keys_per_row = count_keys(found.features.encoding, sampled.rows());
}

}  // namespace

Survey survey(std::vector<FileInfo> files, const RunConfig& config, bool holds_out,
              const Encoding* known, ThreadPool& pool) {
  DataOptions data = known != nullptr ? options_like_training(config.data, *known) : config.data;
  Survey found{Source(std::move(files), data, known, pool), RowSet(0)};
  const Source& source = found.source;
  source.require_rows();

  Holdout holdout{RowSet(source.row_count())};
  if (holds_out) holdout = hold_out(source, config.valid, config.train.seed, pool);
  found.training_rows = holdout.rows.complement();
  found.holdout_method = holdout.method;

  const Schema& schema = source.schema();
  if (data.label.empty() && !schema.is_table() && schema.columns.size() == 1)
    data.label = schema.columns;
  fit(found, config,
      known != nullptr ? targets_in(source, data, *known)
                       : find_targets(source, found.training_rows, data),
      known, pool);
  return found;
}

DataOptions options_like_training(DataOptions options, const Encoding& encoding) {
  const std::vector<Labels>& labels = encoding.targets.labels;
  if (options.label.empty()) {
    for (const Labels& one : labels) options.label.push_back(one.column);
  }
  if (options.label.size() != labels.size())
    throw Error("the model has {} label(s), and {} were named", labels.size(),
                options.label.size());
  return options;
}

Targets targets_in(const Source& source, const DataOptions& options, const Encoding& encoding) {
  Targets targets = encoding.targets;
  check_one_or_each("data.task", options.task.size(), targets.labels.size(), "labels");
  check_one_or_each("data.positive", options.positive.size(), targets.labels.size(), "labels");
  for (size_t head = 0; head < targets.labels.size(); ++head) {
    Labels& labels = targets.labels[head];
    labels.column = options.label[head];
    const bool lists_others = labels.task == Task::kMulticlass && !options.classes.empty() &&
                              listed_classes("", options.classes).classes != labels.classes;
    if (lists_others ||
        task_named(one_or_each(options.task, head)).value_or(labels.task) != labels.task) {
      throw Error("a trained model keeps its task and its classes, and this one's label is {}",
                  describe(labels))
          .with_hint("to change them, train a new model with no --warm-start");
    }
    const std::string positive = one_or_each(options.positive, head);
    if (!positive.empty() && labels.task == Task::kBinary && labels.match(positive) != 1) {
      const DataOptions own{
          .label = {labels.column}, .positive = {positive}, .null_values = options.null_values};
      labels = find_targets(source, RowSet::all(source.row_count()), own).labels[0];
    }
  }
  std::string& weight = targets.weight_column;
  if (!options.weight.empty()) weight = options.weight;
  if (options.weight.empty() && !weight.empty() &&
      !NameIndex(source.schema().columns).find(weight)) {
    log::info("{} has no column {}, so its rows count equally.", printable(source.files()[0].path),
              quote(weight));
    weight.clear();
  }
  return targets;
}

}  // namespace fitmill

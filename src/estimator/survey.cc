#include "estimator/survey.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include "fitmill/base/log.h"
#include "fitmill/data/dataset.h"
#include "fitmill/data/holdout.h"
#include "fitmill/data/sampling.h"
#include "fitmill/features/column_names.h"
#include "fitmill/features/timestamp.h"

namespace fitmill {
namespace {

// Every column but the targets, and those that the holdout is chosen by: validation would only ever
// see new values of these. One that the user names as a feature stays.
std::vector<std::string> candidate_features(const Schema& schema, const RunConfig& config,
                                            const std::vector<std::string>& targets) {
  const FeatureOptions& options = config.features;
  const auto is_asked_for = [&](const std::string& name) {
    return NameIndex(options.columns).find(name) || NameIndex(options.ignore).find(name) ||
           std::ranges::any_of(kFeatureRoles, [&](Role role) {
             return NameIndex(options.with_role(role)).find(name).has_value();
           });
  };
  std::vector<std::string> all = schema.columns;
  for (const std::string& name : config.data.partitions) {
    if (!NameIndex(all).find(name)) all.push_back(name);
  }
  const NameIndex index(all);
  std::vector<std::string> taken = targets;
  for (std::string& name : taken) {
    if (const auto place = index.find(name)) name = all[*place];
  }
  std::vector<std::string> names;
  for (const std::string& name : all) {
    const bool splits = equal_ignoring_case(name, config.valid.time_column) ||
                        equal_ignoring_case(name, config.valid.group_column);
    if (!std::ranges::contains(taken, name) && schema.is_table() && (!splits || is_asked_for(name)))
      names.push_back(name);
  }
  return names;
}

double count_keys(const Encoding& encoding, const RawRows& sample) {
  if (encoding.schema.is_sparse)
    return static_cast<double>(sample.sparse.starts.back()) / sample.count;
  double keys = encoding.crosses.size();
  for (const Feature& feature : encoding.features) keys += feature.key_count();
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
  std::vector<std::string> names;
  std::vector<std::string> left_out;
  if (known == nullptr) {
    left_out = candidate_features(schema, config, targets.columns());
    names = columns_in_use(config.features, left_out);
    const std::set<std::string_view> used(names.begin(), names.end());
    std::erase_if(left_out, [&](const std::string& name) { return used.contains(name); });
  }
  std::vector<std::string> columns = names;
  std::ranges::copy(targets.columns(), std::back_inserter(columns));
  const SampledRows sampled(found.source, found.training_rows, columns, config.train.seed,
                            left_out.size());
  found.sample.rows = sampled.rows().count;
  targets.encode(sampled.rows(), found.sample);
  check_sample(found.sample, targets);

  if (known != nullptr) {
    found.features.encoding = *known;
  } else {
    Sample sample{.schema = schema,
                  .names = names,
                  .rows = sampled.rows(),
                  .labels = targets.labels.empty() ? std::vector<float>()
                                                   : halve_labels(found.sample, targets),
                  .population = found.training_rows.count(),
                  .null_values = config.data.null_values,
                  .left_out = left_out,
                  .whole_stride = sampled.whole_stride()};
    for (const std::string& name : names)
      sample.lists.push_back(found.source.type_of(name) == CellType::kList);
    found.features = fit_features(sample, config.features, pool);
    const Task task = targets.labels.empty() ? Task::kBinary : targets.labels[0].task;
    for (ColumnReport& column : found.features.columns) {
      // A column that merely tells some classes from the rest gives nothing away.
      column.leaks &= task != Task::kMulticlass;
      if (task != Task::kBinary) column.label_rates.reset();
    }
  }
  found.features.encoding.targets = targets;
  found.keys_per_row = count_keys(found.features.encoding, sampled.rows());
}

// The columns that are read for something other than being features.
std::vector<std::string> other_columns(const RunConfig& config, const DataOptions& data) {
  std::vector<std::string> names = data.label;
  names.insert(names.end(), {data.weight, config.valid.group_column, config.valid.time_column,
                             config.eval.group_column});
  std::erase(names, "");
  return names;
}

// The same when a run resumes, since a file's checksum is of these.
ColumnFilter columns_for(const RunConfig& config, const DataOptions& data, const Encoding* known) {
  std::vector<std::string> names = other_columns(config, data);
  if (known != nullptr) {
    std::ranges::copy(known->feature_names(), std::back_inserter(names));
    names.push_back(known->targets.weight_column);
  }
  return [&features = config.features, is_named = only_columns(names)](const std::string& name) {
    return is_named(name) || may_be_used(features, name);
  };
}

// Rejects the rows that would stop the holdout or the survey of the labels.
void sift_unreadable(Source& source, const RunConfig& config, const DataOptions& data,
                     const Encoding* known, ThreadPool& pool) {
  if (data.max_bad_rows == 0) return;
  std::vector<std::string> columns = data.label;
  const bool has_times = !config.valid.time_column.empty();
  if (has_times) columns.push_back(config.valid.time_column);
  std::vector<std::string> targets = data.label;
  targets.push_back(data.weight);
  std::ranges::copy(
      known != nullptr
          ? known->feature_names()
          : columns_in_use(config.features, candidate_features(source.schema(), config, targets)),
      std::back_inserter(columns));
  const auto check = [&](const RawRows& rows) {
    for (size_t row = 0; row < rows.count; ++row) {
      for (size_t head = 0; head < data.label.size(); ++head) {
        if (const std::string_view cell = rows.columns[head][row]; is_null(cell, data.null_values))
          throw missing_label(rows.locate(row), columns[head], cell);
      }
      if (const auto cell = has_times ? rows.columns[data.label.size()][row] : "0";
          !parse_timestamp(cell))
        throw not_a_time(rows.locate(row), config.valid.time_column, cell);
    }
  };
  source.sift(columns, check, pool);
}

}  // namespace

Survey survey(std::vector<FileInfo> files, const RunConfig& config, bool holds_out,
              const Encoding* known, ThreadPool& pool) {
  DataOptions data = known != nullptr ? options_like_training(config.data, *known) : config.data;
  Survey found{Source(std::move(files), data, known, pool, columns_for(config, data, known)),
               RowSet(0)};
  Source& source = found.source;
  const Schema& schema = source.schema();
  if (data.label.empty() && !schema.is_table() && schema.columns.size() == 1)
    data.label = schema.columns;
  sift_unreadable(source, config, data, known, pool);

  // Which other rows are bad shows only once there is an encoding. It is then fitted again, so that
  // the model is that of the data without them.
  while (true) {
    source.require_rows(data.min_rows);
    Holdout holdout{RowSet(source.row_count())};
    if (holds_out) holdout = hold_out(source, config.valid, config.train.seed, pool);
    found.training_rows = holdout.rows.complement();
    found.holdout_method = holdout.method;

    const Targets targets = known != nullptr ? targets_in(source, data, *known)
                                             : find_targets(source, found.training_rows, data);
    if (sift_for(Encoder({}), targets, {}, source, pool)) continue;
    fit(found, config, targets, known, pool);
    if (!sift_for(Encoder(found.features.encoding), {}, {}, source, pool)) return found;
  }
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

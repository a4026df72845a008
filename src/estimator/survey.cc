#include "estimator/survey.h"

#include <numeric>

#include "fitmill/data/holdout.h"
#include "fitmill/data/sampling.h"
#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

// Every column but the label, and those that the holdout is chosen by: validation would only ever
// see new values of these. One that the user names as a feature stays.
std::vector<std::string> candidate_features(const Schema& schema, const Config& config,
                                            const Labels& labels) {
  const FeatureOptions& options = config.features;
  const auto is_asked_for = [&](const std::string& name) {
    return NameIndex(options.columns).find(name) || NameIndex(options.number).find(name) ||
           NameIndex(options.category).find(name) || NameIndex(options.ignore).find(name);
  };
  std::vector<std::string> names;
  for (const std::string& name : schema.columns) {
    const bool splits = equal_ignoring_case(name, config.valid.time_column) ||
                        equal_ignoring_case(name, config.valid.group_column);
    if (name != labels.column && !schema.is_sparse && (!splits || is_asked_for(name)))
      names.push_back(name);
  }
  return names;
}

void fit(Survey& found, const Config& config, const Labels& labels, ThreadPool& pool) {
  const bool has_labels = !labels.column.empty();
  const auto names = candidate_features(found.source.schema(), config, labels);
  std::vector<std::string> columns = names;
  if (has_labels) columns.push_back(labels.column);
  const SampledRows sampled(found.source, found.training_rows, columns, config.train.seed);
  Sample sample{.names = names,
                .rows = sampled.rows(),
                .population = found.training_rows.count(),
                .null_values = config.data.null_values};
  if (has_labels) {
    sample.labels.resize(sample.rows.count);
    labels.encode(sample.rows, sample.rows.columns.back(), sample.labels);
    const double positives = std::reduce(sample.labels.begin(), sample.labels.end(), 0.0);
    found.positive_share = (positives + 0.5) / (sample.rows.count + 1);
  }

  found.features = fit_features(sample, config.features, pool);
  found.features.encoding.schema = found.source.schema();
  found.features.encoding.labels = labels;
}

}  // namespace

Survey survey(std::vector<FileInfo> files, const Config& config, bool holds_out, ThreadPool& pool) {
  Survey found{Source(std::move(files), config.data, nullptr, pool), RowSet(0)};
  const Source& source = found.source;
  if (source.row_count() == 0)
    throw Error(Location{source.files().front().path}, "the file has no rows");

  Holdout holdout{RowSet(source.row_count())};
  if (holds_out) holdout = hold_out(source, config.valid, config.train.seed, pool);
  found.training_rows = holdout.rows.complement();
  found.holdout_method = holdout.method;

  DataOptions data = config.data;
  if (source.schema().is_sparse) data.label = source.schema().columns[0];
  fit(found, config, data.label.empty() ? Labels() : find_labels(source, found.training_rows, data),
      pool);
  return found;
}

DataOptions options_like_training(DataOptions options, const Encoding& encoding) {
  if (options.label.empty()) options.label = encoding.labels.column;
  return options;
}

}  // namespace fitmill

#include "fitmill/estimator/reports.h"
#include <fmt/ranges.h>
#include "estimator/survey.h"

namespace fitmill {
namespace {

nlohmann::json json_of(std::span<const ColumnReport> columns) {
  auto list = nlohmann::json::array();
  for (const ColumnReport& column : columns) {
    list.push_back({{"name", column.name},
                    {"role", name_of(column.role)},
                    {"reason", column.reason},
                    {"missing_share", column.missing_share},
                    {"distinct", column.distinct},
                    {"likely_leak", column.leaks}});
  }
  return list;
}

}  // namespace

void to_json(nlohmann::json& json, const TrainReport& report) {
  json = {
      {"training_rows", report.training_rows}, {"validation_rows", report.validation_rows},
      {"columns", json_of(report.columns)},    {"epochs", report.epochs},
      {"first_step", report.first_step},       {"steps", report.steps},
      {"stopped_early", report.stopped_early}, {"checkpoint_seconds", report.checkpoint_seconds},
      {"best_step", report.best.step},         {"validation", nullptr},
      {"settings", report.best.settings}};
  if (report.best.validation) json["validation"] = *report.best.validation;
}

void to_json(nlohmann::json& json, const DataReport& report) {
  json = {{"rows", report.rows},
          {"format", report.schema.format()},
          {"has_header", report.schema.has_header},
          {"shape", report.schema.shape},
          {"labels", report.labels},
          {"columns", json_of(report.columns)}};
}

std::string describe(const DataReport& report) {
  const Schema& schema = report.schema;
  std::string form = schema.has_header ? "with a header" : "with no header";
  if (schema.is_sparse) form = "in libsvm format";
  if (!schema.shape.empty())
    form = fmt::format("each an array of {}", fmt::join(schema.shape, " by "));
  std::string text = fmt::format("{} rows, {}.", with_commas(report.rows), form);
  for (const Labels& labels : report.labels) text += fmt::format(" Label {}.", describe(labels));
  return report.columns.empty() ? text : text + "\n" + describe(report.columns);
}

DataReport inspect_data(const std::vector<std::string>& data, RunConfig config) {
  config.settings().check();
  ThreadPool pool(config.train.threads);
  const Survey found = survey(list_files(data), config, /*holds_out=*/true, nullptr, pool);
  return {found.source.row_count(), found.source.schema(), found.features.encoding.targets.labels,
          found.features.columns};
}

}  // namespace fitmill

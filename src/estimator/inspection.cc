// What `inspect` says of data.

#include <fmt/ranges.h>

#include "estimator/survey.h"
#include "fitmill/base/json.h"
#include "fitmill/estimator/reports.h"

namespace fitmill {
namespace {

// The settings that are not at their defaults, in sections. JSON's values are YAML's too.
std::string as_yaml(RunConfig config) {
  const nlohmann::json defaults = RunConfig().settings().to_json();
  const nlohmann::json values = config.settings().to_json();
  std::string text;
  std::string last_section;
  for (const auto& [key, value] : values.items()) {
    if (value == defaults.value(key, nlohmann::json())) continue;
    const std::string section = key.substr(0, key.find('.'));
    if (std::exchange(last_section, section) != section) text += section + ":\n";
    std::vector<std::string> items;
    for (const auto& item : value) items.push_back(json_text(item));
    text += fmt::format(fmt::runtime(value.is_array() ? "  {}: [{}]\n" : "  {}: {}\n"),
                        key.substr(section.size() + 1), fmt::join(items, ", "));
  }
  return text;
}

// With what the survey has inferred spelled out.
RunConfig settled(RunConfig config, const std::vector<std::string>& data, const Survey& found) {
  config.paths.train = data;
  DataOptions& options = config.data;
  options.label = options.task = options.positive = {};
  for (const auto& [column, classes, task] : found.features.encoding.targets.labels) {
    options.label.push_back(column);
    options.task.emplace_back(name_of(task));
    options.positive.push_back(task == Task::kBinary ? classes[1] : "");
  }
  if (std::ranges::count(options.positive, "") == std::ssize(options.positive))
    options.positive.clear();

  FeatureOptions& features = config.features;
  for (const Role role : kFeatureRoles) features.with_role(role).clear();
  for (const ColumnReport& column : found.features.columns) {
    if (column.is_read) features.with_role(column.role).push_back(column.name);
  }
  return config;
}

}  // namespace

void to_json(nlohmann::json& json, const DataReport& report) {
  json = {{"rows", report.rows},
          {"files", report.files},
          {"format", report.schema.format()},
          {"has_header", report.schema.has_header},
          {"shape", report.schema.shape},
          {"labels", report.labels},
          {"columns", report.columns},
          {"config", report.config}};
}

std::string describe(const DataReport& report) {
  const Schema& schema = report.schema;
  std::string form = schema.has_header ? "with a header" : "with no header";
  if (schema.is_sparse) form = fmt::format("in {} format", schema.format());
  if (!schema.shape.empty())
    form = fmt::format("each an array of {}", fmt::join(schema.shape, " by "));
  std::string text = fmt::format("{} rows, {}.", with_commas(report.rows), form);
  for (const Labels& labels : report.labels) text += fmt::format(" Label {}.", describe(labels));
  return report.columns.empty() ? text : text + "\n" + describe(report.columns);
}

DataReport inspect_data(const std::vector<std::string>& data, RunConfig config) {
  config.settings().check();
  ThreadPool pool(config.train.threads);
  const Survey found =
      survey(list_data(data, config.data), config, /*holds_out=*/true, nullptr, pool);
  write_rejections(std::array{&found.source}, config.data);
  return {
      found.source.row_count(), found.source.schema(),     found.features.encoding.targets.labels,
      found.features.columns,   account_for(found.source), as_yaml(settled(config, data, found))};
}

}  // namespace fitmill

#include "fitmill/estimator/estimator.h"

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
  json = {{"training_rows", report.training_rows},
          {"validation_rows", report.validation_rows},
          {"columns", json_of(report.columns)},
          {"epochs", nlohmann::json::array()},
          {"steps", report.steps},
          {"stopped_early", report.stopped_early},
          {"best_step", report.best.step},
          {"validation", nullptr},
          {"settings", report.best.settings}};
  if (report.best.validation) json["validation"] = *report.best.validation;
  for (const auto& [rows, seconds, loss] : report.epochs) {
    json["epochs"].push_back({{"rows", rows}, {"seconds", seconds}, {"loss", loss}});
  }
}

void to_json(nlohmann::json& json, const DataReport& report) {
  json = {{"rows", report.rows},
          {"format", report.schema.is_sparse ? "libsvm" : "csv"},
          {"has_header", report.schema.has_header},
          {"labels", nullptr},
          {"columns", json_of(report.columns)}};
  if (const auto& [column, negative, positive] = report.labels; !column.empty()) {
    json["labels"] = {{"column", column}, {"negative", negative}, {"positive", positive}};
  }
}

std::string describe(const DataReport& report) {
  const char* const table = report.schema.has_header ? "with a header" : "with no header";
  std::string text = fmt::format("{} rows, {}.", with_commas(report.rows),
                                 report.schema.is_sparse ? "in libsvm format" : table);
  if (const auto& [column, negative, positive] = report.labels; !column.empty()) {
    text +=
        fmt::format(" Label {}: {} against {}.", quote(column), quote(positive), quote(negative));
  }
  return report.columns.empty() ? text : text + "\n" + describe(report.columns);
}

}  // namespace fitmill

#include "fitmill/estimator/reports.h"

namespace fitmill {

void to_json(nlohmann::json& json, const ColumnReport& column) {
  json = {{"name", column.name},         {"role", name_of(column.role)},
          {"reason", column.reason},     {"missing_share", column.missing_share},
          {"distinct", column.distinct}, {"likely_leak", column.leaks},
          {"label_rate", nullptr},       {"label_rate_range", nullptr}};
  if (!column.is_read) json["missing_share"] = json["distinct"] = nullptr;
  if (const auto& rates = column.label_rates) {
    json["label_rate"] = rates->overall;
    if (rates->lowest <= rates->highest) json["label_rate_range"] = {rates->lowest, rates->highest};
  }
}

void to_json(nlohmann::json& json, const TrainReport& report) {
  json = {{"training_rows", report.training_rows},
          {"validation_rows", report.validation_rows},
          {"columns", report.columns},
          {"epochs", report.epochs},
          {"first_step", report.first_step},
          {"steps", report.steps},
          {"stopped_early", report.stopped_early},
          {"checkpoint_seconds", report.checkpoint_seconds},
          {"best_step", report.best.step},
          {"validation", nullptr},
          {"settings", report.best.settings},
          {"files", report.files},
          {"evicted_rows", report.evicted_rows}};
  if (report.messages > 0)
    json["traffic"] = {{"messages", report.messages}, {"bytes", report.message_bytes}};
  if (report.best.validation) json["validation"] = *report.best.validation;
}

}  // namespace fitmill

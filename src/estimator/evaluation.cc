#include "fitmill/estimator/evaluation.h"

#include <algorithm>
#include <cmath>

#include "estimator/measure.h"

namespace fitmill {

std::vector<std::vector<std::string>> tabulate(std::span<const Slice> slices, Detail detail) {
  std::vector<std::vector<std::string>> rows{{printable(slices[0].column), "rows"}};
  for (const auto& [name, value] : slices[0].metrics.values) {
    if (is_shown(name, detail) && name != "loss") rows[0].push_back(title_of(name));
  }
  for (const Slice& slice : slices) {
    rows.push_back({slice.value.empty() ? "(empty)" : printable(slice.value),
                    with_commas(slice.metrics.rows)});
    for (const auto& [name, value] : slice.metrics.values) {
      if (is_shown(name, detail) && name != "loss") rows.back().push_back(format_figure(value));
    }
  }
  return rows;
}

Metrics measure_heads(std::span<const Labels> labels, const Heads& heads,
                      std::span<const Outcomes> outcomes) {
  Metrics all{outcomes[0].scores.size()};
  double loss = 0;
  for (size_t head = 0; head < labels.size(); ++head) {
    const Metrics own = measure(outcomes[head]);
    loss += heads.all()[head].loss_from(own);
    for (const auto& [name, value] : own.values)
      all.values.emplace_back(labels.size() > 1 ? labels[head].column + "/" + name : name, value);
  }
  all.values.emplace_back("loss", loss);
  return all;
}

std::vector<std::span<const Slice>> Evaluation::slices_by_column() const {
  std::vector<std::span<const Slice>> runs;
  for (auto run = slices.begin(); run != slices.end(); run += runs.back().size()) {
    runs.emplace_back(run, std::find_if(run, slices.end(), [&](const Slice& slice) {
                        return slice.column != run->column;
                      }));
  }
  return runs;
}

void to_json(nlohmann::json& json, const Evaluation& evaluation) {
  json = static_cast<const Metrics&>(evaluation);
  for (const auto& [column, value, metrics] : evaluation.slices)
    json["slices"][column][is_utf8(value) ? value : printable(value)] = metrics;
  json["files"] = evaluation.files;
}

std::string describe(const Evaluation& evaluation) {
  std::vector<std::vector<std::string>> rows{{"rows", with_commas(evaluation.rows)}};
  for (const auto& [name, value] : evaluation.values) {
    if (is_shown(name, Detail::kFull) && name != "loss")
      rows.push_back({title_of(name), format_figure(value)});
  }
  std::string text = align_columns(rows);
  for (const auto slices : evaluation.slices_by_column())
    text += "\n\n" + align_columns(tabulate(slices, Detail::kMain));
  return text;
}

std::vector<Check> compare(const Metrics& metrics, const Metrics& baseline,
                           const EvalOptions& limits) {
  std::vector<Check> checks;
  for (const auto& [name, value] : metrics.values) {
    const std::string_view kind = base_name(name);
    const double old = baseline[name];
    if (kind == "auc") checks.push_back({name, value, old, old - value, limits.max_auc_drop});
    if (kind == "log_loss" || kind == "rmse")
      checks.push_back(
          {name, value, old, value == old ? 0 : value / old - 1, limits.max_loss_rise});
    if (kind == "calibration")
      checks.push_back({name, value, old, badness(name, value) - badness(name, old),
                        limits.max_calibration_drift});
  }
  return checks;
}

void to_json(nlohmann::json& json, const Check& check) {
  json = {{"metric", check.metric},   {"value", check.value}, {"baseline", check.baseline},
          {"worse_by", check.excess}, {"limit", check.limit}, {"passed", !check.fails()}};
}

std::vector<std::vector<std::string>> tabulate(std::span<const Check> checks) {
  std::vector<std::vector<std::string>> rows{{"", "model", "baseline", "worse by", "limit", ""}};
  for (const Check& check : checks) {
    rows.push_back({title_of(check.metric), format_figure(check.value),
                    format_figure(check.baseline),
                    std::isnan(check.excess) ? "undefined" : fmt::format("{:+.4f}", check.excess),
                    fmt::format("{:g}", check.limit), check.fails() ? "FAILS" : "passes"});
  }
  return rows;
}

}  // namespace fitmill

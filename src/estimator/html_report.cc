#include <fmt/ranges.h>

#include "estimator/svg_chart.h"
#include "fitmill/estimator/evaluation.h"

namespace fitmill {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --faint: #8884; --dim: #777f8a; --s0: #2f7ed8; --s1: #e0782a }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.5em; margin-bottom: 0; overflow-wrap: anywhere }
h2 { font-size: 1.15em; margin: 1.8em 0 .5em }
p, dt, th, .key { color: var(--dim) }
dl { display: flex; flex-wrap: wrap; gap: .8em 2.2em; margin: 0 }
dt { font-size: .85em }
dd { margin: 0; font-size: 1.35em }
dd, td { font-variant-numeric: tabular-nums }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(300px, 1fr)); gap: 1.5em }
figure { margin: 0 }
.key { margin-left: 1em; font-size: .85em }
svg text { font-size: 11px; fill: var(--dim) }
.table { overflow-x: auto }
table { border-collapse: collapse }
th, td { padding: .3em 0 .3em 1.6em; text-align: right; border-bottom: 1px solid var(--faint) }
th { font-weight: 500 }
tr > :first-child { padding-left: 0; text-align: left; overflow-wrap: anywhere; min-width: 7em }
</style>
)";

std::string table(const Rows& rows) {
  std::string html = R"(<div class="table"><table>)";
  for (const auto& row : rows) {
    html += "\n<tr>";
    for (const std::string& cell : row)
      html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", escape_html(cell));
  }
  return html + "</table></div>\n";
}

std::string section(std::string_view title, const std::string& body) {
  return fmt::format("<h2>{}</h2>\n{}", escape_html(title), body);
}

std::string tiles(const Metrics& metrics, std::string_view prefix) {
  std::string html = "<dl>";
  for (const auto& [name, value] : metrics.values) {
    const std::string_view own = base_name(name);
    if (name != fmt::format("{}{}", prefix, own) || own == "loss" || !is_shown(name, Detail::kFull))
      continue;
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", title_of(own), format_figure(value));
  }
  return html + "</dl>\n";
}

std::string charts_of(const Curves& curves, const Labels& labels) {
  const bool is_binary = labels.task == Task::kBinary;
  std::string html = render({.title = "ROC",
                             .x_label = "false positive rate",
                             .y_label = "true positive rate",
                             .series = {{"", curves.roc}},
                             .has_diagonal = true,
                             .is_unit_square = true});
  html += render({.title = "Precision and recall",
                  .x_label = "recall",
                  .y_label = "precision",
                  .series = {{"", curves.precision}},
                  .is_unit_square = true});
  html += render({.title = "Calibration",
                  .x_label = is_binary ? "mean probability" : "mean prediction",
                  .y_label = is_binary ? "share of positives" : "mean label",
                  .series = {{"", curves.calibration}},
                  .has_diagonal = true});
  if (curves.recall.empty()) return html;
  Rows rows{{"class", "recall"}};
  for (const auto& [number, recall] : curves.recall)
    rows.push_back(
        {printable(labels.classes.at(static_cast<size_t>(number))), format_figure(recall)});
  return table(rows);
}

std::string grid(const std::string& charts) {
  return "<p></p><div class=\"charts\">\n" + charts + "</div>\n";
}

}  // namespace

std::string render_report(std::string_view title, const Predictor& model,
                          const Evaluation& evaluation, std::span<const Check> checks) {
  const RunRecord& run = model.run();
  std::string html = fmt::format(
      "{0}<title>{1}</title>\n<h1>{1}</h1>\n<p>{2}, saved at step {3}{4}, on {5} rows.</p>\n",
      kHead, escape_html(printable(title)),
      escape_html(run.settings.at("model.name").get<std::string>()), with_commas(run.step),
      run.finished ? "" : " of an unfinished run", with_commas(evaluation.rows));
  if (!checks.empty()) html += section("Beside the baseline", table(tabulate(checks)));

  const std::vector<Labels>& labels = model.encoder().encoding().targets.labels;
  for (size_t head = 0; head < labels.size(); ++head) {
    html += section("Label " + describe(labels[head]),
                    tiles(evaluation, labels.size() > 1 ? labels[head].column + "/" : ""));
    if (head < evaluation.curves.size())
      html += grid(charts_of(evaluation.curves[head], labels[head]));
  }
  const std::string learning =
      render({.title = "Learning curve",
              .x_label = "step",
              .y_label = "loss",
              .series = {{"training", run.curve.training}, {"validation", run.curve.validation}},
              .marked_x = run.step,
              .mark_label = "this model"});
  if (!learning.empty()) html += section("Training", grid(learning));
  for (const auto slices : evaluation.slices_by_column())
    html += section("By " + printable(slices[0].column), table(tabulate(slices, Detail::kFull)));
  return html + "</html>\n";
}

}  // namespace fitmill

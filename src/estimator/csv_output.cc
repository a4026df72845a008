#include "estimator/csv_output.h"

#include <fmt/compile.h>

#include <algorithm>
#include <cctype>
#include <iterator>

namespace fitmill {
namespace {

// Ids such as -Xk_3, which can call nothing, are spared: a changed id would break a join.
bool is_formula(std::string_view cell) {
  if (cell.starts_with('=') || cell.starts_with('@')) return true;
  if (!cell.starts_with('+') && !cell.starts_with('-')) return false;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  };
  return !parse<double>(cell) && !std::ranges::all_of(cell.substr(1), is_plain);
}

}  // namespace

void CsvOutput::add_cell(std::string_view cell, std::string& out) {
  const bool is_quoted = cell.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  if (is_quoted) out += '"';
  if (!verbatim_ && is_formula(cell)) {
    out += '\'';
    ++defused_;
  }
  for (const char c : cell) out.append(c == '"' ? 2 : 1, c);
  out += is_quoted ? "\"," : ",";
}

std::string CsvOutput::header(std::span<const std::string> kept_columns) {
  std::vector<std::string> names(kept_columns.begin(), kept_columns.end());
  auto output = outputs_.begin();
  for (size_t head = 0; head < labels_.size(); ++head) {
    if (labels_[head].task == Task::kMulticlass)
      names.push_back(output_prefix(labels_, head) + "prediction");
    for (size_t i = 0; i < labels_[head].width(); ++i) names.push_back(*output++);
  }
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i >= kept_columns.size() && std::ranges::count(kept_columns, names[i]) > 0)
      throw Error("--keep: the output has a column {} of its own", quote(names[i]));
    add_cell(names[i], text);
  }
  text.back() = '\n';
  return text;
}

std::string CsvOutput::rows(const TextTable& kept, std::span<const float> predictions) {
  const size_t count = predictions.size() / outputs_.size();
  const size_t width = kept.cell_count() / count;
  std::string text;
  for (size_t row = 0; row < count; ++row) {
    for (size_t column = 0; column < width; ++column)
      add_cell(kept.column(column, width)[row], text);
    for (const Labels& labels : labels_) {
      const std::span<const float> own = predictions.first(labels.width());
      predictions = predictions.subspan(own.size());
      if (labels.task == Task::kMulticlass)
        add_cell(labels.classes[std::ranges::max_element(own) - own.begin()], text);
      // Nine digits give the same metrics whether they are read as floats or as doubles.
      for (const float value : own)
        fmt::format_to(std::back_inserter(text), FMT_COMPILE("{:.9g},"), value);
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace fitmill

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
  std::string text;
  for (const std::string& name : kept_columns) {
    if (name == "probability")
      throw Error("--keep: the output has a column 'probability' of its own");
    add_cell(name, text);
  }
  return text + "probability\n";
}

std::string CsvOutput::rows(const TextTable& kept, std::span<const float> probabilities) {
  const size_t width = kept.cell_count() / probabilities.size();
  std::string text;
  for (size_t row = 0; row < probabilities.size(); ++row) {
    for (size_t column = 0; column < width; ++column)
      add_cell(kept.column(column, width)[row], text);
    // Nine digits give the same metrics whether they are read as floats or as doubles.
    fmt::format_to(std::back_inserter(text), FMT_COMPILE("{:.9g}\n"), probabilities[row]);
  }
  return text;
}

}  // namespace fitmill

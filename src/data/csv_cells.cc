#include "fitmill/data/csv_cells.h"

#include <algorithm>
#include <cctype>

#include "fitmill/base/log.h"
#include "fitmill/base/text.h"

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

void CsvCells::add(std::string_view cell, std::string& out) {
  const bool is_quoted = cell.find_first_of(",;\t\"\r\n") != std::string_view::npos;
  if (is_quoted) out += '"';
  if (!verbatim_ && is_formula(cell)) {
    out += '\'';
    ++defused_;
  }
  for (const char c : cell) out.append(c == '"' ? 2 : 1, c);
  out += is_quoted ? "\"," : ",";
}

void CsvCells::report() const {
  if (defused_ == 0) return;
  log::warn(
      "a ' was put before {} cell(s) that a spreadsheet would run as formulas; --verbatim leaves "
      "them as they are",
      with_commas(defused_));
}

}  // namespace fitmill

#include "data/text/head.h"

#include <map>
#include <optional>
#include <regex>

namespace fitmill {
namespace {

constexpr size_t kHeadRows = 200;

// In the order that breaks ties: `1,5;2,5` has decimal commas.
std::string candidate_delimiters(const std::string& setting) {
  if (setting == "auto") return "\t;,|";
  if (setting == "tab" || setting == "\\t") return "\t";
  if (setting == "space") return " ";
  if (setting.size() != 1 || setting.find_first_of("\"\r\n") == 0) {
    throw Error("data.delimiter: expected one character, tab, space or auto, got {}",
                quote(setting));
  }
  return setting;
}

// Stops at a row that cannot be split, which the parser will report when it gets there.
TextHead split_with(std::string_view text, const Body& start, const Dialect& dialect) {
  TextHead head{dialect};
  TextHead::Row row{.next_offset = start.offset, .next_line = start.line};
  TextTable table;
  std::map<size_t, size_t, std::greater<>> widths;
  while (head.rows.size() < kHeadRows) {
    const size_t size = dialect.row_size(text);
    if (size == std::string_view::npos) break;
    const std::string_view line = text.substr(0, size);
    text.remove_prefix(size);
    row = {{},
           row.next_line,
           row.next_offset + size,
           row.next_line + std::ranges::count(line, dialect.newline)};
    if (trim(line).empty() && !line.contains(dialect.delimiter)) continue;
    table.clear();
    try {
      row.cells.resize(std::min(dialect.split(line, table), kMostColumns + 1));
    } catch (const Error&) {
      break;
    }
    for (size_t i = 0; i < row.cells.size(); ++i) row.cells[i] = table.column(i, 0)[0];
    ++widths[row.cells.size()];
    head.rows.push_back(row);
  }
  if (!widths.empty()) {
    head.width =
        std::ranges::max_element(widths, {}, [](auto entry) { return entry.second; })->first;
  }
  return head;
}

size_t regular_rows(const TextHead& head) {
  if (head.width < 2) return 0;
  return std::ranges::count(head.rows, head.width,
                            [](const auto& row) { return row.cells.size(); });
}

// `1.234` is a thousand and more in a file that also has `5,6`.
void refuse_mixed_marks(const std::string& path, const TextHead& head) {
  static const std::regex with_comma(R"([-+]?[\d.]*\d,\d+)");
  static const std::regex grouped(R"([-+]?[1-9]\d{0,2}\.\d{3})");
  const auto find = [&](const std::regex& pattern, char mark) {
    for (const TextHead::Row& row : head.rows) {
      for (const std::string& cell : row.cells) {
        if (cell.size() < 32 && cell.contains(mark) && std::regex_match(cell, pattern)) {
          return std::optional(std::pair(row.line, cell));
        }
      }
    }
    return std::optional<std::pair<uint64_t, std::string>>();
  };
  const auto comma = find(with_comma, ',');
  if (const auto point = comma ? find(grouped, '.') : std::nullopt; comma && point) {
    throw Error(Location{path, point->first}, "{} is ambiguous in a file that also has {}",
                quote(point->second), quote(comma->second))
        .with_hint("set data.decimal=, if points separate thousands, or else data.decimal=.");
  }
}

}  // namespace

TextHead split_head(const std::string& path, std::string_view text, const Body& start,
                    const DataOptions& options) {
  TextHead best;
  for (const char delimiter : candidate_delimiters(options.delimiter)) {
    if (options.delimiter == "auto" && delimiter != ',' && !text.contains(delimiter)) {
      continue;
    }
    TextHead head = split_with(text, start, {delimiter, start.newline, options.quotes});
    const bool is_plain_default = regular_rows(best) == 0 && delimiter == ',';
    if (best.rows.empty() || is_plain_default || regular_rows(head) > regular_rows(best)) {
      best = std::move(head);
    }
  }
  if (best.rows.empty()) {
    throw Error(Location{path, start.line}, "the first row has a quote that is not closed")
        .with_hint("close the quote, or set data.quotes=false if quotes are plain text here");
  }
  if (best.width > kMostColumns) {
    throw Error(Location{path}, "the table is over the limit of {} columns",
                with_commas(kMostColumns));
  }

  if (options.decimal == ",") best.dialect.decimal = DecimalMark::kComma;
  if (options.decimal == "auto" && best.dialect.delimiter == ';') {
    refuse_mixed_marks(path, best);
    best.dialect.decimal = DecimalMark::kEither;
  }
  return best;
}

}  // namespace fitmill

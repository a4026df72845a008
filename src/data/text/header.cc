#include "data/text/header.h"

#include <set>
#include <unordered_set>

#include "fitmill/features/column_names.h"
#include "fitmill/features/numbers.h"

namespace fitmill {
namespace {

using Cells = std::vector<std::string>;
using Rows = std::span<const TextHead::Row>;

bool is_number(const std::string& cell) { return parse<double>(cell).has_value(); }

std::string positional_name(size_t column) { return fmt::format("c{}", column); }

bool is_positional(std::string_view name) {
  return name.size() > 1 && (name[0] == 'c' || name[0] == 'C') &&
         std::ranges::all_of(name.substr(1), is_digit);
}

bool is_title(const Cells& cells, size_t width) {
  const size_t filled = cells.size() - std::ranges::count(cells, "");
  return width > 1 && (filled <= 1 || (filled == 2 && cells.size() == 2 && width > 3));
}

// Whether `test` holds for the first row's cell of some column and the cells below it.
template <class Test>
bool any_column(Rows rows, const Test& test) {
  for (size_t column = 0; column < rows[0].cells.size(); ++column) {
    Cells below;
    for (const TextHead::Row& row : rows.subspan(1)) {
      if (row.cells.size() == rows[0].cells.size()) below.push_back(row.cells[column]);
    }
    if (test(rows[0].cells[column], below)) return true;
  }
  return false;
}

// Whether the first row has text above a column of numbers, and no number of its own.
bool has_text_above_numbers(Rows rows, std::span<const std::string> null_values) {
  return std::ranges::none_of(rows[0].cells, is_number) &&
         any_column(rows, [&](const std::string& top, const Cells& below) {
           const auto fits = [&](const std::string& cell) {
             return read_number(cell, null_values).has_value();
           };
           return !fits(top) && std::ranges::any_of(below, is_number) &&
                  std::ranges::all_of(below, fits);
         });
}

bool is_header(Rows rows, const DataOptions& options, const Encoding* known) {
  if (options.header != "auto") return options.header == "true";
  const Cells& cells = rows[0].cells;
  Cells expected = options.names;
  if (expected.empty()) expected = known != nullptr ? known->schema.columns : options.label;
  std::unordered_set<std::string> names;
  for (const std::string& name : expected) names.insert(lowercase(name));
  names.erase("");
  size_t matches = 0;
  size_t ordinals = 0;  // As pandas heads columns that have no names.
  for (size_t i = 0; i < cells.size(); ++i) {
    matches += names.contains(lowercase(cells[i])) && !is_number(cells[i]) ? 1 : 0;
    ordinals += cells[i] == std::to_string(i) ? 1 : 0;
  }

  const bool expects_header =
      options.names.empty() &&
      (known != nullptr ? known->schema.has_header : !is_positional(options.first_label()));
  if (has_text_above_numbers(rows, options.null_values)) return true;
  if (!expects_header) {
    return 2 * matches > std::min(cells.size(), expected.size()) &&
           std::ranges::none_of(cells, is_number);
  }
  if (matches > 0 || (ordinals == cells.size() && names.contains("0"))) return true;
  // With no name to look for, a first row that shares no value with the rest is a header.
  return known == nullptr && std::ranges::none_of(cells, is_number) &&
         !any_column(rows, [](const std::string& top, const Cells& below) {
           return std::ranges::contains(below, top);
         });
}

void check_names(const Location& where, const Cells& names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!is_utf8(name)) throw not_utf8(where, name);
    if (!seen.insert(name).second) {
      throw Error(where, "two columns are named {}", quote(name))
          .with_hint("rename one, or name them all in data.names");
    }
  }
}

// A file with no header has the training files' columns, with or without the label.
Cells inherit_names(const Location& where, Rows rows, size_t width, const DataOptions& options,
                    const Encoding& known) {
  if (known.schema.has_header && options.header == "auto") {
    throw Error(where, "expected a header with the columns {}", quote_some(known.schema.columns))
        .with_hint("if the file has these columns in this order, set data.header=false");
  }
  Cells names = known.schema.columns;
  if (width == names.size()) return names;

  std::set<size_t, std::greater<>> targets;
  const NameIndex index(names);
  for (const std::string& name : known.targets.columns()) {
    if (const auto place = index.find(name)) targets.insert(*place);
  }
  const auto label = index.find(options.first_label());
  if (label && width + targets.size() == names.size()) {
    // If classes are still where they were, or one to the left, another column has gone.
    const Labels& labels = known.targets.labels[0];
    const auto holds_labels = [&](size_t column) {
      const auto fits = [&](const TextHead::Row& row) {
        return row.cells.size() != width || labels.match(row.cells[column]);
      };
      return column < width && labels.task != Task::kRegression && std::ranges::all_of(rows, fits);
    };
    if (!holds_labels(*label) && !holds_labels(*label - 1)) {
      for (const size_t place : targets) names.erase(names.begin() + place);
      return names;
    }
  }
  throw Error(where,
              "this file has {} columns and no header, and the training data has {}: it is "
              "not clear which is which",
              width, names.size())
      .with_hint("name this file's columns in data.names; the training data's are {}",
                 quote_some(names));
}

}  // namespace

Schema name_columns(const std::string& path, const TextHead& head, const DataOptions& options,
                    const Encoding* known, Body& body) {
  Rows rows = head.rows;
  const auto skip_to = [&](size_t first) {
    if (first == 0) return;
    body.offset = rows[first - 1].next_offset;
    body.line = rows[first - 1].next_line;
    rows = rows.subspan(first);
  };
  const auto count_leading = [&](const auto& test) -> size_t {
    const auto first = std::ranges::find_if_not(rows, test, &TextHead::Row::cells);
    return first == rows.end() ? 0 : first - rows.begin();
  };

  size_t titles = count_leading([&](const Cells& cells) { return is_title(cells, head.width); });
  const bool has_header = is_header(rows.subspan(titles), options, known);
  if (!has_header) {
    // Here a line that is not data must have no delimiter at all, and be no number.
    titles = count_leading([&](const Cells& cells) {
      return cells.size() == 1 && head.width > 2 && !is_number(cells[0]);
    });
  }
  if (titles > 0) body.title = rows[0].cells[0];
  skip_to(titles);

  const Location where{path, rows[0].line};
  const size_t width = has_header ? rows[0].cells.size() : head.width;
  Schema schema{.columns = options.names,
                .has_header = has_header && options.names.empty(),
                .is_utf8 = known == nullptr || known->schema.is_utf8};
  if (!schema.columns.empty()) {
    if (schema.columns.size() != width) {
      throw Error(where, "data.names has {} names, and the file has {} columns",
                  schema.columns.size(), width);
    }
  } else if (!has_header && known != nullptr) {
    schema.columns = inherit_names(where, rows, width, options, *known);
  } else {
    schema.columns = has_header ? rows[0].cells : Cells(width);
    for (size_t i = 0; i < width; ++i) {
      if (schema.columns[i].empty()) schema.columns[i] = positional_name(i);
    }
  }
  check_names(where, schema.columns);
  if (has_header) skip_to(1);
  return schema;
}

}  // namespace fitmill

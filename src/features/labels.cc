#include "fitmill/features/labels.h"

#include <algorithm>
#include <array>
#include <utility>

#include "fitmill/features/keys.h"
#include "fitmill/features/numbers.h"

namespace fitmill {
namespace {

constexpr size_t kMostValues = 50;

constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kKnownPairs{
    {{"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"}}};

std::string_view essence(std::string_view label) {
  if (label.size() > 1 && label.starts_with('+')) label.remove_prefix(1);
  if (label.size() > 1 && label.ends_with('.')) label.remove_suffix(1);
  return canonical(label);
}

bool same_label(std::string_view a, std::string_view b) {
  if (equal_ignoring_case(essence(a), essence(b))) return true;
  // NumPy writes 1 as 1.000000000000000000e+00.
  const auto number = parse<double>(a);
  return number && number == parse<double>(b);
}

Error missing_label(const Location& where, std::string_view column, std::string_view cell) {
  return Error(where, "column {}: the label is missing{}", quote(column),
               cell.empty() ? "" : fmt::format(" ({})", quote(cell)))
      .with_hint("give the row a label or remove it");
}

Error unknown_label(const Location& where, const Labels& labels, std::string_view cell) {
  return Error(where, "column {}: expected the label {} or {}, got {}", quote(labels.column),
               quote(labels.negative), quote(labels.positive), quote(cell))
      .with_hint("a label has two values: correct the row or remove it");
}

}  // namespace

std::optional<float> Labels::match(std::string_view cell) const {
  if (cell == negative) return 0;
  if (cell == positive || same_label(cell, positive)) return 1;
  if (same_label(cell, negative)) return 0;
  return std::nullopt;
}

void Labels::encode(const RawRows& rows, TextColumn cells, std::span<float> out) const {
  for (size_t row = 0; row < rows.count; ++row) {
    const auto label = match(cells[row]);
    if (!label && cells[row].empty()) throw missing_label(rows.locate(row), column, "");
    if (!label) throw unknown_label(rows.locate(row), *this, cells[row]);
    out[row] = *label;
  }
}

LabelSurvey::LabelSurvey(std::string column, std::vector<std::string> null_values)
    : column_(std::move(column)), null_values_(std::move(null_values)) {}

const LabelSurvey::Value* LabelSurvey::find(std::string_view label) const {
  auto found = std::ranges::find(values_, label, &Value::spelling);
  if (found == values_.end()) {
    found = std::ranges::find_if(
        values_, [&](const Value& value) { return same_label(label, value.spelling); });
  }
  return found == values_.end() ? nullptr : &*found;
}

std::string LabelSurvey::list_values() const {
  std::vector<std::string> spellings(values_.size());
  std::ranges::transform(values_, spellings.begin(), &Value::spelling);
  return quote_some(spellings);
}

void LabelSurvey::add(const RawRows& rows, size_t row) {
  const std::string_view cell = rows.columns[0][row];
  if (const Value* const known = find(cell)) {
    ++values_[known - values_.data()].count;
    return;
  }
  if (is_null(cell, null_values_)) throw missing_label(rows.locate(row), column_, cell);
  values_.push_back({std::string(cell), 1, rows.locate(row)});
  if (values_.size() > kMostValues) {
    throw Error(rows.locate(row), "column {} has many values: {}", quote(column_), list_values())
        .with_hint("--label must name a column with two values");
  }
}

Labels LabelSurvey::conclude(std::string_view positive) const {
  if (!has_both_classes()) {
    throw Error("column {}: every row has the label {}", quote(column_), list_values())
        .with_hint("this needs rows of both classes");
  }
  const auto most_common_besides = [&](const Value* other) {
    return &*std::ranges::max_element(
        values_, {}, [&](const Value& value) { return &value == other ? 0 : value.count; });
  };
  const Value* yes = positive.empty() ? nullptr : find(trim(positive));
  if (!positive.empty() && yes == nullptr) {
    throw Error("column {}: no row has the --positive label {}", quote(column_), quote(positive))
        .with_hint("its values are {}", list_values());
  }
  const Value* no = yes == nullptr ? nullptr : most_common_besides(yes);
  for (const auto& [known_no, known_yes] : kKnownPairs) {
    if (yes == nullptr && find(known_no) != nullptr && find(known_yes) != nullptr) {
      no = find(known_no);
      yes = find(known_yes);
    }
  }
  const bool is_clear = yes != nullptr;
  if (!is_clear) {
    no = most_common_besides(nullptr);
    yes = most_common_besides(no);
  }

  const Labels labels{column_, no->spelling, yes->spelling};
  for (const Value& value : values_) {
    if (&value != no && &value != yes) throw unknown_label(value.first, labels, value.spelling);
    if (!is_utf8(value.spelling)) {
      throw Error(value.first, "the label {} is not UTF-8 text", quote(value.spelling))
          .with_hint("save the file as UTF-8");
    }
  }
  if (!is_clear) {
    throw Error("column {} has the labels {}, and it is not clear which is positive",
                quote(column_), list_values())
        .with_hint("name it, as in --positive {}", quote(yes->spelling));
  }
  return labels;
}

}  // namespace fitmill

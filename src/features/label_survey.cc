#include "fitmill/features/label_survey.h"
#include "fitmill/base/log.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "fitmill/features/numbers.h"

namespace fitmill {
namespace {

// More whole numbers than this are a quantity. Fewer may as well be classes.
constexpr size_t kMostNumberedClasses = 50;

constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kKnownPairs{
    {{"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"}}};

}  // namespace

LabelSurvey::LabelSurvey(LabelRequest request, std::vector<std::string> null_values)
    : request_(std::move(request)), null_values_(std::move(null_values)) {
  if (request_.positive.empty()) return;
  if (request_.task.value_or(Task::kBinary) != Task::kBinary)
    throw Error("column {}: --positive is for a binary label", quote(request_.column));
  request_.task = Task::kBinary;
}

const LabelSurvey::Value* LabelSurvey::find(std::string_view label) const {
  if (const auto exact = by_spelling_.find(std::string(label)); exact != by_spelling_.end())
    return &values_[exact->second];
  const auto found = std::ranges::find_if(
      values_, [&](const Value& value) { return same_label(label, value.spelling); });
  return found == values_.end() ? nullptr : &*found;
}

std::string LabelSurvey::list_values() const {
  std::vector<std::string> spellings(values_.size());
  std::ranges::transform(values_, spellings.begin(), &Value::spelling);
  return quote_some(spellings);
}

void LabelSurvey::add(const RawRows& rows, size_t row) {
  if (request_.task == Task::kRegression) return;
  ++rows_;
  const std::string_view cell = rows.columns[0][row];
  if (const Value* const known = find(cell)) {
    const size_t place = by_spelling_[std::string(cell)] = known - values_.data();
    ++values_[place].count;
    return;
  }
  if (is_null(cell, null_values_)) throw missing_label(rows.locate(row), request_.column, cell);
  by_spelling_[std::string(cell)] = values_.size();
  values_.push_back({std::string(cell), 1, rows.locate(row)});
  const double number = parse<double>(cell).value_or(NAN);
  all_numbers_ &= std::isfinite(number);
  all_whole_ &= number == std::floor(number);

  const size_t most =
      request_.numbers_are_classes && all_whole_ ? kMostClasses : kMostNumberedClasses;
  if (!request_.task && all_numbers_ && values_.size() > most) {
    request_.task = Task::kRegression;
  } else if (values_.size() > kMostClasses) {
    throw Error(rows.locate(row), "column {} has over {} values: {}", quote(request_.column),
                kMostClasses, list_values())
        .with_hint("--label must name a column of classes, or of numbers");
  }
}

Task LabelSurvey::task() const {
  if (request_.task) return *request_.task;
  std::vector<uint64_t> counts(values_.size());
  std::ranges::transform(values_, counts.begin(), &Value::count);
  std::ranges::sort(counts, std::greater());
  if (counts.size() <= 2) return Task::kBinary;
  // A few odd rows beside two common values are more likely mistakes than classes.
  const uint64_t others = rows_ - counts[0] - counts[1];
  if (others == 1 || (others * 200 <= rows_ && others * 10 <= counts[1])) return Task::kBinary;
  if (all_numbers_ && !all_whole_) return Task::kRegression;
  if (all_numbers_ && !request_.numbers_are_classes) {
    throw Error("column {} has the labels {}, which may be classes or amounts",
                quote(request_.column), list_values())
        .with_hint("add --task multiclass or --task regression");
  }
  return Task::kMulticlass;
}

bool LabelSurvey::wants_more() const {
  return task() == Task::kMulticlass || (task() == Task::kBinary && values_.size() < 2);
}

Labels LabelSurvey::conclude() const {
  if (task() == Task::kRegression) return {request_.column, {}, Task::kRegression};
  if (values_.size() < 2) {
    throw Error("column {}: every row has the label {}", quote(request_.column), list_values())
        .with_hint("there is nothing to learn without rows of both classes, or of several values");
  }
  for (const Value& value : values_) {
    if (!is_utf8(value.spelling)) {
      throw Error(value.first, "the label {} is not UTF-8 text", quote(value.spelling))
          .with_hint("set data.encoding to the encoding that the file was saved in");
    }
  }
  return task() == Task::kBinary ? as_binary() : as_multiclass();
}

Labels LabelSurvey::as_multiclass() const {
  const auto is_number = [](const Value& value) {
    return std::isfinite(parse<double>(value.spelling).value_or(NAN));
  };
  const auto stray = std::ranges::find_if_not(values_, is_number);
  Labels labels{request_.column, {}, Task::kMulticlass};
  if (!request_.task && stray != values_.end() &&
      std::cmp_greater(std::ranges::count_if(values_, is_number), values_.size() / 2)) {
    throw Error(stray->first, "column {}: the label {} is text among numbers", quote(labels.column),
                quote(stray->spelling))
        .with_hint("correct the row, or add --task multiclass if these are all classes");
  }
  if (!request_.task && values_.size() > kMostNumberedClasses && 2 * values_.size() > rows_) {
    throw Error(values_[0].first, "column {} has text that hardly recurs: {}", quote(labels.column),
                list_values())
        .with_hint("save amounts as plain numbers, or add --task multiclass if these are classes");
  }
  if (const auto lone = std::ranges::find(values_, 1, &Value::count); lone != values_.end()) {
    log::warn("{}", Error(lone->first, "column {}: only this row has the class {}. Is it misspelt?",
                          quote(labels.column), quote(lone->spelling))
                        .what());
  }
  for (const Value& value : values_) labels.classes.push_back(value.spelling);
  std::ranges::sort(labels.classes, {}, [&](const std::string& name) {
    return std::pair(all_numbers_ ? parse<double>(name) : std::nullopt, lowercase(name));
  });
  return labels;
}

Labels LabelSurvey::as_binary() const {
  const std::string& column = request_.column;
  const std::string& positive = request_.positive;
  const auto most_common_besides = [&](const Value* other) {
    return &*std::ranges::max_element(
        values_, {}, [&](const Value& value) { return &value == other ? 0 : value.count; });
  };
  const Value* yes = positive.empty() ? nullptr : find(trim(positive));
  if (!positive.empty() && yes == nullptr) {
    throw Error("column {}: no row has the --positive label {}", quote(column), quote(positive))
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

  const Labels labels{column, {no->spelling, yes->spelling}};
  for (const Value& value : values_) {
    if (&value != no && &value != yes && !request_.allows_strays)
      throw labels.mismatch(value.first, value.spelling);
  }
  if (!is_clear) {
    throw Error("column {} has the labels {}, and it is not clear which is positive", quote(column),
                list_values())
        .with_hint("name it, as in --positive {}", quote(yes->spelling));
  }
  return labels;
}

}  // namespace fitmill

#pragma once

#include <cstdint>
#include <vector>

#include "fitmill/features/fit.h"

namespace fitmill {

/// What a sample shows of one column.
struct Profile {
  /// Cells that are neither empty nor a null value.
  size_t present = 0;
  size_t empty = 0;
  size_t distinct = 0;
  /// Present cells whose value is in another cell too.
  size_t repeated = 0;
  /// Present cells that are numbers with a currency, a percent sign or separators.
  size_t formatted = 0;
  size_t first_formatted_row = 0;
  /// Whether, in all the data, a value has enough rows to learn something of its own from.
  bool values_recur = false;
  /// Present cells that are ISO 8601 dates or times, and those that are dates of another form.
  size_t times = 0;
  size_t other_dates = 0;
  /// Whether any cell starts with a bracket or has the separator of lists.
  bool may_be_lists = false;
  bool all_whole = true;
  bool has_leading_zeros = false;
  /// The cells that are numbers, sorted.
  std::vector<double> numbers;
  size_t distinct_numbers = 0;

  /// The share of the label's variance that a row's value explains, judged from the other rows.
  double explained_by_value = 0;
  /// The same for whether the value is missing.
  double explained_by_presence = 0;
  /// For numbers: whether the label's rate differs between low, middle and high values.
  bool order_matters = false;
  /// For numbers: whether rows with one value have more in common than rows with nearby values.
  bool identity_matters = false;
  /// For numbers: the AUC of the value as a score.
  double auc = 0.5;
  LabelRates rates_by_value;
  LabelRates rates_by_size;
};

Profile profile_column(const Sample& sample, size_t column, char separator);

}  // namespace fitmill

#pragma once

#include "fitmill/features/fit.h"

namespace fitmill {

/// What the rows that a sample has whole show of a column, read as lists.
struct ListProfile {
  /// Cells that are not empty.
  size_t present = 0;
  /// Those that could hardly be anything but a list.
  size_t plain_lists = 0;
  size_t empty = 0;
  size_t distinct_items = 0;
  /// The commonest number of items, and how many cells have it.
  size_t usual_length = 0;
  size_t of_usual_length = 0;
  bool all_numbers = true;
  bool has_fractions = false;

  [[nodiscard]] bool holds_lists() const { return plain_lists > 0 && 20 * plain_lists >= present; }
  [[nodiscard]] bool holds_vectors() const {
    return all_numbers && has_fractions && 10 * of_usual_length >= 9 * (present - empty);
  }
};

ListProfile profile_lists(const Sample& sample, size_t column, char separator);

/// Standardises each place by itself.
VectorEncoding fit_vector(const Sample& sample, size_t column, const ListProfile& profile,
                          const FeatureOptions& options);

}  // namespace fitmill

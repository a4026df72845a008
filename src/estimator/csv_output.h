#pragma once

#include <atomic>
#include <span>
#include <string>

#include "fitmill/features/raw_rows.h"

namespace fitmill {

/// Writes predictions as CSV. Thread-safe.
class CsvOutput {
 public:
  /// Unless `verbatim`, a cell that a spreadsheet would run as a formula gets a `'` in front.
  explicit CsvOutput(bool verbatim) : verbatim_(verbatim) {}

  [[nodiscard]] std::string header(std::span<const std::string> kept_columns);

  /// `kept` has the same number of cells for each probability.
  [[nodiscard]] std::string rows(const TextTable& kept, std::span<const float> probabilities);

  [[nodiscard]] uint64_t defused() const { return defused_; }

 private:
  void add_cell(std::string_view cell, std::string& out);

  bool verbatim_;
  std::atomic<uint64_t> defused_ = 0;
};

}  // namespace fitmill

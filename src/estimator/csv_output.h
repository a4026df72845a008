#pragma once
#include "fitmill/bundle/predictor.h"

#include <atomic>
#include <span>
#include <string>

#include "fitmill/features/raw_rows.h"

namespace fitmill {

/// Writes predictions as CSV. A multiclass head's come after its `prediction`, the most probable
/// class. Thread-safe.
class CsvOutput {
 public:
  /// Unless `verbatim`, a cell that a spreadsheet would run as a formula gets a `'` in front.
  CsvOutput(const Predictor& model, bool verbatim)
      : labels_(model.encoder().encoding().targets.labels),
        outputs_(model.outputs()),
        verbatim_(verbatim) {}

  [[nodiscard]] std::string header(std::span<const std::string> kept_columns);

  /// `kept` has the same number of cells for each row.
  [[nodiscard]] std::string rows(const TextTable& kept, std::span<const float> predictions);

  [[nodiscard]] uint64_t defused() const { return defused_; }

 private:
  void add_cell(std::string_view cell, std::string& out);

  std::vector<Labels> labels_;
  std::vector<std::string> outputs_;
  bool verbatim_;
  std::atomic<uint64_t> defused_ = 0;
};

}  // namespace fitmill

#pragma once
#include "fitmill/bundle/predictor.h"

#include <span>
#include <string>

#include "fitmill/data/csv_cells.h"
#include "fitmill/features/raw_rows.h"

namespace fitmill {

/// Writes predictions as CSV. A multiclass head's come after its `prediction`, the most probable
/// class. Thread-safe.
class CsvOutput {
 public:
  CsvOutput(const Predictor& model, bool verbatim)
      : labels_(model.encoder().encoding().targets.labels),
        outputs_(model.outputs()),
        cells_(verbatim) {}

  [[nodiscard]] std::string header(std::span<const std::string> kept_columns);

  /// `kept` has the same number of cells for each row.
  [[nodiscard]] std::string rows(const TextTable& kept, std::span<const float> predictions);

  void report() const { cells_.report(); }

 private:
  std::vector<Labels> labels_;
  std::vector<std::string> outputs_;
  CsvCells cells_;
};

}  // namespace fitmill

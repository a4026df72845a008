#pragma once

#include "fitmill/bundle/predictor.h"
#include "fitmill/data/table_writer.h"

// Predictions as a table. A multiclass head's come after its `prediction`, the most probable class.
namespace fitmill {

std::vector<OutputColumn> prediction_columns(const Predictor& model);

/// Each row's `kept` cells, of which all rows have as many, and then its cells in those columns.
TextTable prediction_cells(std::span<const Labels> heads, const TextTable& kept,
                           std::span<const float> predictions);

}  // namespace fitmill

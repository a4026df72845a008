#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "fitmill/bundle/predictor.h"
#include "fitmill/data/options.h"

/// A trained model, applied to files.
namespace fitmill {

struct ScoringOptions {
  /// How to read these files. The label is the model's, unless this names another column or
  /// another positive value.
  DataOptions data;
  /// 0 means one for each available core.
  size_t threads = 0;
};

/// Scores every row of some files, folders or glob patterns.
Metrics evaluate(const Predictor& model, const std::vector<std::string>& data,
                 const ScoringOptions& options = {});

struct PredictOptions : ScoringOptions {
  /// Columns to copy to the output, before the probability.
  std::vector<std::string> keep;
  /// Copies even the cells that a spreadsheet would run as formulas, with no `'` in front.
  bool verbatim = false;
};

/// Hands `write` a CSV file, piece by piece: a header, and then a row for each row of the data, in
/// order. Returns how many rows there were. The data needs no label.
uint64_t predict(const Predictor& model, const std::vector<std::string>& data,
                 const PredictOptions& options, const std::function<void(std::string_view)>& write);

/// The same into a file, which appears only if all goes well, and must not be among the data.
uint64_t predict(const Predictor& model, const std::vector<std::string>& data,
                 const PredictOptions& options, const std::filesystem::path& output);

}  // namespace fitmill

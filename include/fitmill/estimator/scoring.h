#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "fitmill/data/table_writer.h"
#include "fitmill/estimator/evaluation.h"

/// A trained model, applied to files, folders or glob patterns.
namespace fitmill {

struct ScoringOptions {
  /// How to read these files. The labels are the model's, unless this names other columns or other
  /// positive values.
  DataOptions data;
  /// 0 means one for each available core.
  size_t threads = 0;
};

struct EvaluateOptions : ScoringOptions {
  EvalOptions eval;
  bool with_curves = false;
};

Evaluation evaluate(const Predictor& model, const std::vector<std::string>& data,
                    const EvaluateOptions& options = {});

/// Measures `baseline` on the rows, labels and weights that gave `model` its `metrics`, and checks
/// them against each other. Throws unless the models have the same heads.
std::vector<Check> compare(const Predictor& model, const Metrics& metrics,
                           const Predictor& baseline, const std::vector<std::string>& data,
                           const EvaluateOptions& options);

struct PredictOptions : ScoringOptions {
  /// Columns to copy to the output, before the predictions.
  std::vector<std::string> keep;
  /// Copies even the cells that a spreadsheet would run as formulas, with no `'` in front.
  bool verbatim = false;
  /// Left out, it is what an output file's name ends in, or else CSV.
  std::optional<OutputFormat> format;
};

/// Each row's outputs, in order. The data needs no label.
std::vector<float> predict(const Predictor& model, const std::vector<std::string>& data,
                           const ScoringOptions& options = {});

/// Hands `write` a file, piece by piece, with a row for each row of the data, in order.
/// Returns how many rows there were.
uint64_t predict(const Predictor& model, const std::vector<std::string>& data,
                 const PredictOptions& options, const TextSink& write);

/// The same into a local or remote file, which appears only if all goes well, and must not be among
/// the data.
uint64_t predict(const Predictor& model, const std::vector<std::string>& data,
                 const PredictOptions& options, const std::filesystem::path& output);

/// Likewise for whatever `produce` hands its sink. Returns what that does.
uint64_t write_predictions(const std::vector<std::string>& data,
                           const std::filesystem::path& output,
                           const std::function<uint64_t(const TextSink&)>& produce);

/// Throws if writing `output` would replace one of the files of `data`.
void refuse_to_replace(const std::vector<std::string>& data, const std::filesystem::path& output);

}  // namespace fitmill

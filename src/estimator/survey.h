#pragma once

#include <optional>

#include "fitmill/data/row_set.h"
#include "fitmill/data/source.h"
#include "fitmill/estimator/config.h"

namespace fitmill {

/// What the training files hold, and how their rows will be used.
struct Survey {
  Source source;
  RowSet training_rows;
  /// How the other rows were chosen.
  std::string holdout_method;
  /// Its labels are empty if no label column was named.
  FittedFeatures features;
  /// The share of positives among the training rows, estimated, and strictly between 0 and 1.
  double positive_share = 0.5;
};

/// Scans the files, holds out rows if `holds_out`, and fits the encoding to the rest.
Survey survey(std::vector<FileInfo> files, const Config& config, bool holds_out, ThreadPool& pool);

/// `options` with the label of the training data, unless it names another.
DataOptions options_like_training(DataOptions options, const Encoding& encoding);

}  // namespace fitmill

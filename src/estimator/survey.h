#pragma once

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
  /// It has no targets if no label column was named.
  FittedFeatures features;
  /// The labels and weights of a sample of the training rows.
  Batch sample;
  /// On average.
  double keys_per_row = 0;
};

/// Scans the files, and holds out rows if `holds_out`. It fits an encoding to the rest, unless one
/// is `known`.
Survey survey(std::vector<FileInfo> files, const RunConfig& config, bool holds_out,
              const Encoding* known, ThreadPool& pool);

/// `options` with the labels of the training data, unless it names others.
DataOptions options_like_training(DataOptions options, const Encoding& encoding);

/// A model's targets as `source` has them, by `options_like_training`.
Targets targets_in(const Source& source, const DataOptions& options, const Encoding& encoding);

}  // namespace fitmill

#pragma once

#include <string>

#include "fitmill/data/row_set.h"
#include "fitmill/data/source.h"
#include "fitmill/features/fit.h"

namespace fitmill {

/// Some of `rows`, taken in short runs from all over a source, which must outlive this.
class SampledRows {
 public:
  SampledRows(const Source& source, const RowSet& rows, std::span<const std::string> columns,
              uint64_t seed);
  SampledRows(const SampledRows&) = delete;
  SampledRows& operator=(const SampledRows&) = delete;
  ~SampledRows() = default;

  /// Of sparse rows it keeps the lengths alone.
  [[nodiscard]] const RawRows& rows() const { return rows_; }

 private:
  TextTable cells_;
  std::vector<uint32_t> entry_starts_;
  std::vector<float> dense_;
  std::vector<uint64_t> row_numbers_;
  RawRows rows_;
};

/// Finds the task and the classes of each label column among `rows`. It reads a sample, and goes
/// on through all the rows only while a class may be unseen.
Targets find_targets(const Source& source, const RowSet& rows, const DataOptions& options);

/// The positives among `rows`, and each negative with a chance of `rate`.
RowSet downsample_negatives(const Source& source, const RowSet& rows, const Labels& labels,
                            double rate, uint64_t seed, ThreadPool& pool);

}  // namespace fitmill

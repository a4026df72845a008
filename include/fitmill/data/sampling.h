#pragma once

#include <string>

#include "fitmill/data/row_set.h"
#include "fitmill/data/source.h"
#include "fitmill/features/fit.h"

namespace fitmill {

/// Some of `rows`, taken in short runs from all over a source, which must outlive this.
class SampledRows {
 public:
  /// The more columns there are, with those that are `left_out`, the fewer rows it takes.
  SampledRows(const Source& source, const RowSet& rows, std::span<const std::string> columns,
              uint64_t seed, size_t left_out = 0);
  SampledRows(const SampledRows&) = delete;
  SampledRows& operator=(const SampledRows&) = delete;
  ~SampledRows() = default;

  /// Of sparse rows it keeps the lengths alone, and the highest field of each.
  [[nodiscard]] const RawRows& rows() const { return rows_; }

  /// Long cells are abridged, but for those of every so many rows.
  [[nodiscard]] size_t whole_stride() const { return whole_stride_; }

 private:
  void add(const RawRows& raw, size_t row, size_t width);

  size_t whole_stride_ = 1;
  std::vector<uint32_t> fields_;
  /// A table for each column, since they are studied one by one.
  std::vector<TextTable> cells_;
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

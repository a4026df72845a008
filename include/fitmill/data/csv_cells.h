#pragma once

#include <atomic>
#include <string>
#include <string_view>

namespace fitmill {

/// Writes the cells of a CSV file. Thread-safe.
class CsvCells {
 public:
  /// Unless `verbatim`, a cell that a spreadsheet would run as a formula gets a `'` in front.
  explicit CsvCells(bool verbatim) : verbatim_(verbatim) {}

  /// With a comma after it.
  void add(std::string_view cell, std::string& out);

  /// Warns if any cell has been changed.
  void report() const;

 private:
  bool verbatim_;
  std::atomic<uint64_t> defused_ = 0;
};

}  // namespace fitmill

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitmill/features/raw_rows.h"

namespace fitmill {

/// The two values of a label column. Letter case, `1.0` for `1`, a leading plus and a closing full
/// stop make no difference to a label.
struct Labels {
  std::string column;
  std::string negative;
  std::string positive;

  /// 0 or 1, or nothing if `cell` is neither value.
  [[nodiscard]] std::optional<float> match(std::string_view cell) const;

  /// Writes each row's label. Throws at a missing or unknown one.
  void encode(const RawRows& rows, TextColumn cells, std::span<float> out) const;
};

/// Finds out the two values of a label column from its cells.
class LabelSurvey {
 public:
  LabelSurvey(std::string column, std::vector<std::string> null_values);

  /// Counts a row's first column. Throws at a missing label, or at far too many values.
  void add(const RawRows& rows, size_t row);

  [[nodiscard]] bool has_both_classes() const { return values_.size() > 1; }

  /// `positive` may be empty for 0/1, -1/1, true/false and yes/no. Throws unless just two values
  /// were seen and it is clear which is positive.
  [[nodiscard]] Labels conclude(std::string_view positive) const;

 private:
  struct Value {
    std::string spelling;
    uint64_t count;
    Location first;
  };

  [[nodiscard]] const Value* find(std::string_view label) const;
  [[nodiscard]] std::string list_values() const;

  std::string column_;
  std::vector<std::string> null_values_;
  std::vector<Value> values_;
};

}  // namespace fitmill

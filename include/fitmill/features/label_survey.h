#pragma once

#include <unordered_map>

#include "fitmill/features/labels.h"

namespace fitmill {

/// What the user has said of a label column.
struct LabelRequest {
  std::string column;
  std::optional<Task> task;
  /// May be empty for 0/1, -1/1, true/false and yes/no.
  std::string positive;
  /// Whether whole numbers stand for classes, as they do beside images.
  bool numbers_are_classes = false;
  /// Whether the rows of a few strays beside a binary label's two values will be rejected.
  bool allows_strays = false;
};

/// Finds out the task and the classes of a label column from its cells.
class LabelSurvey {
 public:
  LabelSurvey(LabelRequest request, std::vector<std::string> null_values);

  /// Counts a row's first column. Throws at a missing label, or at far too many classes.
  void add(const RawRows& rows, size_t row);

  /// As the rows so far suggest. Throws if they leave it open.
  [[nodiscard]] Task task() const;

  /// Whether more rows could change the conclusion, other than by being wrong.
  [[nodiscard]] bool wants_more() const;

  /// Throws unless the task is clear, and for a binary label which value is positive.
  [[nodiscard]] Labels conclude() const;

 private:
  struct Value {
    std::string spelling;
    uint64_t count;
    Location first;
  };

  [[nodiscard]] const Value* find(std::string_view label) const;
  [[nodiscard]] std::string list_values() const;
  [[nodiscard]] Labels as_binary() const;
  [[nodiscard]] Labels as_multiclass() const;

  LabelRequest request_;
  std::vector<std::string> null_values_;
  std::vector<Value> values_;
  std::unordered_map<std::string, size_t> by_spelling_;
  uint64_t rows_ = 0;
  bool all_numbers_ = true;
  bool all_whole_ = true;
};

}  // namespace fitmill

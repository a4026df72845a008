#pragma once

#include <array>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fitmill {

struct Metrics {
  uint64_t rows = 0;
  uint64_t positives = 0;
  /// Exact, with ties counting half. Undefined if the rows are all of one class.
  std::optional<double> auc;
  double log_loss = 0;
  /// A probability over 0.5 predicts the positive class.
  double accuracy = 0;
  /// The mean probability over the share of positives. Undefined if there are none.
  std::optional<double> calibration;
};

void to_json(nlohmann::json& json, const Metrics& metrics);
void from_json(const nlohmann::json& json, Metrics& metrics);

/// One line, for people.
std::string describe(const Metrics& metrics);

/// Collects scored rows, at four bytes each. The result does not depend on their order, or on how
/// they were shared between collectors.
class BinaryMetrics {
 public:
  /// Probabilities lie strictly between 0 and 1, and labels are 0 or 1.
  void add(std::span<const float> probabilities, std::span<const float> labels);
  void merge(const BinaryMetrics& other);

  /// Throws if there are no rows.
  [[nodiscard]] Metrics result();

 private:
  /// The negatives' probabilities, and the positives'.
  std::array<std::vector<float>, 2> by_class_;
};

}  // namespace fitmill

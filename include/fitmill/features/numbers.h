#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitmill/features/keys.h"

namespace fitmill {

/// Whether a cell stands for a missing number or label. Letter case makes no difference.
bool is_null(std::string_view cell, std::span<const std::string> null_values);

/// 1 for `true` and 0 for `false`, in any letter case.
std::optional<double> read_boolean(std::string_view cell);

/// A cell's finite value as a number or a boolean, NaN if it is null, or nothing if it is neither.
std::optional<double> read_number(std::string_view cell, std::span<const std::string> null_values);

/// log(1 + |x|) with the sign of x.
double signed_log(double x);

/// An outlier must not swamp the other inputs, and any value must fit a float.
inline constexpr double kLargestStandardized = 10;
inline constexpr double kLargestScaled = 1e38;

/// Welford's method, in a type that the square of any double fits.
class Moments {
 public:
  void add(long double value);

  [[nodiscard]] double mean() const { return mean_; }
  [[nodiscard]] double deviation_or_one() const;

 private:
  long double mean_ = 0;
  long double squares_ = 0;
  size_t count_ = 0;
};

/// How a number becomes a scaled input, and tokens that let a model learn any shape of response.
/// A missing number, NaN, scales to 0 and has tokens of its own.
struct NumberEncoding {
  bool takes_log = false;
  bool standardizes = false;
  double mean = 0;
  double deviation = 1;
  /// For each resolution, the values at which a new bin starts.
  std::vector<std::vector<double>> bin_edges;
  /// Whether the value itself is a token too.
  bool has_exact_token = false;

  [[nodiscard]] float scale(double value) const;

  [[nodiscard]] size_t token_count() const { return bin_edges.size() + (has_exact_token ? 1 : 0); }
  void write_tokens(const KeySpace& space, double value, Key* out) const;
};

/// The distinct values at which `sorted` splits into at most `bins` parts of about equal size.
std::vector<double> quantile_edges(std::span<const double> sorted, size_t bins);

}  // namespace fitmill

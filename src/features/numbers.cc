#include "fitmill/features/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace fitmill {
namespace {

// `upper_bound`, with no branch for random values to defeat.
size_t count_up_to(std::span<const double> sorted, double value) {
  size_t first = 0;
  size_t length = sorted.size();
  for (; length > 1; length -= length / 2)
    first += (length / 2) & -size_t{sorted[first + length / 2 - 1] <= value};
  return first + size_t{length == 1 && sorted[first] <= value};
}

}  // namespace

bool is_null(std::string_view cell, std::span<const std::string> null_values) {
  return cell.empty() || std::ranges::any_of(null_values, [&](const std::string& null) {
           return cell.size() == null.size() && equal_ignoring_case(cell, null);
         });
}

std::optional<double> read_boolean(std::string_view cell) {
  if (equal_ignoring_case(cell, "true")) return 1;
  return equal_ignoring_case(cell, "false") ? std::optional(0.0) : std::nullopt;
}

std::optional<double> read_number(std::string_view cell, std::span<const std::string> null_values) {
  if (is_null(canonical(cell), null_values)) return NAN;
  if (const auto whole = parse<uint32_t>(cell)) return *whole;  // Which is much quicker.
  const auto number = parse<double>(cell);
  return number && std::isfinite(*number) ? number : read_boolean(cell);
}

double signed_log(double x) { return std::copysign(std::log1p(std::abs(x)), x); }

void Moments::add(long double value) {
  const long double step = value - mean_;
  mean_ += step / ++count_;
  squares_ += step * (value - mean_);
}

double Moments::deviation_or_one() const {
  const double deviation = count_ == 0 ? 0 : std::sqrt(squares_ / count_);
  return deviation > 0 ? deviation : 1;
}

float NumberEncoding::scale(double value) const {
  if (std::isnan(value)) return 0;
  const double limit = standardizes ? kLargestStandardized : kLargestScaled;
  return std::clamp(((takes_log ? signed_log(value) : value) - mean) / deviation, -limit, limit);
}

void NumberEncoding::write_tokens(const KeySpace& space, double value, Key* out) const {
  constexpr uint64_t kMissing = UINT64_MAX;
  const bool is_missing = std::isnan(value);
  for (size_t level = 0; level < bin_edges.size(); ++level) {
    const uint64_t bin = count_up_to(bin_edges[level], value);
    *out++ = space.of_code(level + 1, is_missing ? kMissing : bin);
  }
  // Adding zero turns -0 into 0.
  if (has_exact_token) {
    *out = space.of_code(0, is_missing ? kMissing : std::bit_cast<uint64_t>(value + 0.0));
  }
}

std::vector<double> quantile_edges(std::span<const double> sorted, size_t bins) {
  std::vector<double> edges;
  for (size_t bin = 1; bin < bins && !sorted.empty(); ++bin) {
    // A bin ends after a run of equal values, so a very common value gets one to itself.
    const auto edge = std::ranges::upper_bound(sorted, sorted[(sorted.size() - 1) * bin / bins]);
    if (edge != sorted.end() && (edges.empty() || *edge > edges.back())) edges.push_back(*edge);
  }
  return edges;
}

}  // namespace fitmill

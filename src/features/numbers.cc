#include "fitmill/features/numbers.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace fitmill {

bool is_null(std::string_view cell, std::span<const std::string> null_values) {
  return cell.empty() || std::ranges::any_of(null_values, [&](const std::string& null) {
           return equal_ignoring_case(cell, null);
         });
}

std::optional<double> read_number(std::string_view cell, std::span<const std::string> null_values) {
  if (is_null(canonical(cell), null_values)) return NAN;
  const auto number = parse<double>(cell);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

double signed_log(double x) { return std::copysign(std::log1p(std::abs(x)), x); }

float NumberEncoding::scale(double value) const {
  if (std::isnan(value)) return 0;
  // An outlier must not swamp the other inputs, and any value must fit a float.
  const double limit = standardizes ? 10 : 1e38;
  return std::clamp(((takes_log ? signed_log(value) : value) - mean) / deviation, -limit, limit);
}

void NumberEncoding::write_tokens(const KeySpace& space, double value, Key* out) const {
  constexpr uint64_t kMissing = UINT64_MAX;
  const bool is_missing = std::isnan(value);
  for (size_t level = 0; level < bin_edges.size(); ++level) {
    const auto& edges = bin_edges[level];
    const uint64_t bin = std::ranges::upper_bound(edges, value) - edges.begin();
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

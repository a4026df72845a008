#include "features/fit_array.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace fitmill {
namespace {

struct Sums {
  double count = 0;
  double sum = 0;
  double squares = 0;
};

}  // namespace

ArrayEncoding fit_array(const Sample& sample, const FeatureOptions& options) {
  const size_t width = size_of(sample.schema.shape);
  ArrayEncoding array{options.shape.empty() ? sample.schema.shape : options.shape};
  if (size_of(array.shape) != width) {
    throw Error("features.shape: {} does not fit rows of the shape {}", array.shape,
                sample.schema.shape);
  }
  if (!options.scaling.ends_with("standard")) return array;

  std::vector<Sums> places(width);
  for (size_t row = 0; row < sample.rows.count; ++row) {
    for (size_t i = 0; i < width; ++i) {
      const double value = sample.rows.dense[row * width + i];
      if (!std::isfinite(value)) continue;
      places[i] = {places[i].count + 1, places[i].sum + value, places[i].squares + value * value};
    }
  }
  // A pixel that is nearly always blank must not be blown up by a deviation of its own. Flat
  // images are known by their bytes.
  const auto is_byte = [](float value) {
    return value >= 0 && value <= 255 && value == std::floor(value);
  };
  if (array.shape.size() > 1 || std::ranges::all_of(sample.rows.dense, is_byte)) {
    Sums all;
    for (const auto& [count, sum, squares] : places)
      all = {all.count + count, all.sum + sum, all.squares + squares};
    places.assign(1, all);
  }
  array.means.clear();
  array.deviations.clear();
  for (const auto& [count, sum, squares] : places) {
    const double mean = count > 0 ? sum / count : 0;
    const double variance = count > 0 ? squares / count - mean * mean : 0;
    array.means.push_back(mean);
    const bool varies = variance > 1e-12 * mean * mean + 1e-60;
    array.deviations.push_back(varies ? std::sqrt(variance) : 1);
  }
  return array;
}

}  // namespace fitmill

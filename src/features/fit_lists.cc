#include "features/fit_lists.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "fitmill/features/lists.h"

namespace fitmill {
namespace {

// Calls `visit(cell, items)` for each whole cell that is not empty, and is a flat list.
void for_each_list(const Sample& sample, size_t column, char separator, const auto& visit) {
  ListReader reader;
  for (size_t row = 0; row < sample.rows.count; row += sample.whole_stride) {
    const std::string_view cell = sample.rows.columns[column][row];
    if (!is_null(cell, sample.null_values) && reader.read(cell, separator))
      visit(cell, reader.items());
  }
}

}  // namespace

ListProfile profile_lists(const Sample& sample, size_t column, char separator) {
  constexpr size_t kMostCounted = size_t{1} << 20;
  ListProfile profile;
  const KeySpace space("");
  std::vector<Key> keys;
  std::map<size_t, size_t> lengths;
  for_each_list(sample, column, separator, [&](std::string_view cell, const auto& items) {
    ++profile.present;
    // Unlike [7], ["a"] and [], text such as [deleted] is no sign of a list.
    const bool is_marked = is_bracketed(cell) && cell.find_first_of("]\"'-0123456789") == 1;
    profile.plain_lists += items.size() > 1 || is_marked ? 1 : 0;
    ++(items.empty() ? profile.empty : lengths[items.size()]);
    for (const std::string_view item : items) {
      if (keys.size() < kMostCounted) keys.push_back(space.of_text(item));
      const auto number =
          profile.all_numbers ? read_number(item, sample.null_values) : std::nullopt;
      profile.all_numbers = number.has_value();
      profile.has_fractions |= number && *number > std::floor(*number);
    }
  });
  std::ranges::sort(keys);
  profile.distinct_items = keys.size() - std::ranges::unique(keys).size();
  for (const auto& [length, count] : lengths) {
    if (count > profile.of_usual_length)
      std::tie(profile.usual_length, profile.of_usual_length) = std::pair(length, count);
  }
  return profile;
}

VectorEncoding fit_vector(const Sample& sample, size_t column, const ListProfile& profile,
                          const FeatureOptions& options) {
  const size_t size = profile.usual_length;
  if (size == 0 || size > kLongestVector) {
    throw Error("column {}: expected vectors of 1 to {} numbers, got {}",
                quote(sample.names[column]), with_commas(kLongestVector), with_commas(size));
  }
  VectorEncoding vector{options.separator_character(), std::vector(size, 0.0),
                        std::vector(size, 1.0)};
  if (!options.scaling.ends_with("standard")) return vector;

  std::vector<Moments> places(size);
  for_each_list(sample, column, vector.separator,
                [&](std::string_view /*cell*/, const auto& items) {
                  for (size_t i = 0; i < size && items.size() == size; ++i) {
                    const double value = read_number(items[i], sample.null_values).value_or(NAN);
                    if (!std::isnan(value)) places[i].add(value);
                  }
                });
  std::ranges::transform(places, vector.means.begin(), &Moments::mean);
  std::ranges::transform(places, vector.deviations.begin(), &Moments::deviation_or_one);
  vector.limit = kLargestStandardized;
  return vector;
}

}  // namespace fitmill

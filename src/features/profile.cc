#include "features/profile.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <regex>

#include "fitmill/base/range.h"
#include "fitmill/features/keys.h"
#include "fitmill/features/timestamp.h"

namespace fitmill {
namespace {

double square(double x) { return x * x; }

// Such as "$1,200.50", "12 %" and "3,5".
bool is_formatted_number(std::string_view cell) {
  for (const std::string_view unit : {"$", "€", "£", "%"}) {
    if (cell.starts_with(unit)) cell.remove_prefix(unit.size());
    if (cell.ends_with(unit)) cell.remove_suffix(unit.size());
  }
  if (cell.starts_with('-')) cell.remove_prefix(1);
  cell = trim(cell);
  if (cell.empty() || !is_digit(cell[0])) return false;
  if (std::ranges::any_of(cell, [](char c) { return c > '9'; })) return false;
  // Separators come before groups of three digits, unlike those of dates, addresses and lists.
  static const std::regex pattern(
      R"((\d+|\d{1,3}(([,' ]|\xc2\xa0|\xe2\x80\xaf)\d{3})+|\d{1,3}(\.\d{3})+(?=,))([.,]\d+)?)");
  return cell.size() < 32 && std::regex_match(cell.begin(), cell.end(), pattern);
}

// Such as 31/12/2026, 12/31/26 9:30 and 31.12.2026.
bool is_other_date(std::string_view cell) {
  static const std::regex pattern(R"(\d\d?([/.-])\d\d?\1(\d{4}|\d\d(?= ))( .*)?|\d\d?/\d\d?/\d\d)");
  return cell.size() >= 6 && cell.size() < 32 && std::min(cell[1], cell[2]) < '0' &&
         is_digit(cell[0]) && std::regex_match(cell.begin(), cell.end(), pattern);
}

void note_text(std::string_view cell, size_t row, char separator, Profile& profile) {
  profile.may_be_lists |= cell.starts_with('[') || cell.contains(separator);
  if (cell.size() >= 8 && (cell[4] == '-' || cell[4] == '/') && parse_timestamp(cell)) {
    ++profile.times;
  } else if (is_other_date(cell)) {
    ++profile.other_dates;
  } else if (is_formatted_number(cell) && profile.formatted++ == 0) {
    profile.first_formatted_row = row;
  }
}

// A rate over fewer rows is mostly chance.
constexpr double kFewestForRate = 50;

void widen(LabelRates& rates, double rows, double ones) {
  if (rows < kFewestForRate) return;
  rates.lowest = std::min(rates.lowest, ones / rows);
  rates.highest = std::max(rates.highest, ones / rows);
}

// `keys` hold their row's label in the lowest bit.
void count_values(std::vector<Key>& keys, Key missing, Profile& profile) {
  hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending());
  const auto is_positive = [](Key key) { return (key & 1) != 0; };
  const double rate = std::ranges::count_if(keys, is_positive) / static_cast<double>(keys.size());
  double error = 0;
  for (auto run = keys.begin(); run != keys.end();) {
    const auto end = std::find_if(run, keys.end(), [&](Key key) { return key > (*run | 1); });
    const double count = end - run;
    const double ones = std::count_if(run, end, is_positive);
    // Each row is predicted by the others that share its value, or by the overall rate.
    const double guess_for_one = count > 1 ? (ones - 1) / (count - 1) : rate;
    const double guess_for_zero = count > 1 ? ones / (count - 1) : rate;
    error += ones * square(1 - guess_for_one) + (count - ones) * square(guess_for_zero);
    if ((*run | 1) != (missing | 1)) {
      ++profile.distinct;
      widen(profile.rates_by_value, count, ones);
      profile.repeated += count > 1 ? count : 0;
    }
    run = end;
  }
  if (rate > 0 && rate < 1)
    profile.explained_by_value = 1 - error / keys.size() / (rate - rate * rate);
}

// The rows that share a value, or a range of values.
struct Group {
  double rows = 0;
  double ones = 0;

  [[nodiscard]] double rate() const { return ones / rows; }
  Group operator+(Group other) const { return {rows + other.rows, ones + other.ones}; }
};

Group total_of(std::span<const Group> groups) {
  return std::accumulate(groups.begin(), groups.end(), Group());
}

double area_under_curve(std::span<const Group> values) {
  Group below;
  double wins = 0;
  for (const Group& value : values) {
    wins += value.ones * (below.rows - below.ones + (value.rows - value.ones) / 2);
    below = below + value;
  }
  return wins / (below.ones * (below.rows - below.ones));
}

// A chi-square test over octiles. Each value counts once, so that a few common ids cannot pass for
// a trend.
bool order_matters(std::span<const Group> values) {
  constexpr size_t kParts = 8;
  constexpr double kOneInAThousand = 24.3;
  const auto mean_of = [](std::span<const Group> some, const auto& figure) {
    return std::transform_reduce(some.begin(), some.end(), 0.0, std::plus(), figure) / some.size();
  };
  const auto rate = [](Group value) { return value.rate(); };
  const double mean = mean_of(values, rate);
  const double variance = mean_of(values, [&](Group value) { return square(value.rate() - mean); });
  double between = 0;
  for (size_t i = 0; i < kParts && values.size() >= kParts; ++i) {
    const Range part = nth_part(values.size(), kParts, i);
    between += part.size() * square(mean_of(values.subspan(part.begin, part.size()), rate) - mean);
  }
  return between > kOneInAThousand * variance;
}

// Whether rows with one value stray from the rate of their narrow bin together, by five sigmas.
bool identity_matters(std::span<const Group> values) {
  const double bin_rows = total_of(values).rows / 32;
  double agreement = 0;
  double variance = 0;
  while (!values.empty()) {
    Group bin;
    size_t count = 0;
    while (count < values.size() && bin.rows < bin_rows) bin = bin + values[count++];
    const double rate = bin.rate();
    for (const auto [rows, ones] : values.first(count)) {
      const double squares = ones * (1 - 2 * rate) + rows * rate * rate;
      agreement += (square(ones - rows * rate) - squares) / rows;
      variance += 2 * square(rate * (1 - rate)) * (rows - 1) / rows;
    }
    values = values.subspan(count);
  }
  return agreement > 5 * std::sqrt(variance) + 1;
}

// `positives` are the numbers of the positive rows.
void relate_to_label(std::vector<double>& positives, Profile& profile) {
  std::vector<double>& all = profile.numbers;
  hwy::VQSort(all.data(), all.size(), hwy::SortAscending());
  hwy::VQSort(positives.data(), positives.size(), hwy::SortAscending());
  std::vector<Group> values;
  for (size_t i = 0, next = 0; i < all.size(); ++i) {
    if (i == 0 || all[i] != all[i - 1]) values.emplace_back();
    const bool is_positive = next < positives.size() && positives[next] == all[i];
    next += is_positive ? 1 : 0;
    values.back() = values.back() + Group{1, is_positive ? 1.0 : 0.0};
  }
  profile.distinct_numbers = values.size();
  Group part;
  for (const Group value : values) {
    part = part + value;
    if (part.rows < std::max(kFewestForRate, all.size() / 8.0)) continue;
    widen(profile.rates_by_size, part.rows, part.ones);
    part = {};
  }
  widen(profile.rates_by_size, part.rows, part.ones);
  if (positives.empty() || positives.size() == all.size()) return;
  profile.auc = area_under_curve(values);
  profile.order_matters = order_matters(values);
  profile.identity_matters = identity_matters(values);
}

double explained_by_split(Group first, Group second) {
  const Group all = first + second;
  if (first.rows == 0 || second.rows == 0 || all.ones == 0 || all.ones == all.rows) return 0;
  return square(first.rate() - second.rate()) * first.rows * second.rows /
         (all.ones * (all.rows - all.ones));
}

}  // namespace

Profile profile_column(const Sample& sample, size_t column, char separator) {
  const KeySpace space("");
  Profile profile;
  std::vector<Key> keys;
  std::vector<double> positives;
  Group present;
  Group missing;
  for (size_t row = 0; row < sample.rows.count; ++row) {
    const std::string_view cell = sample.rows.columns[column][row];
    const float label = sample.labels.empty() ? 0 : sample.labels[row];
    const auto number = read_number(cell, sample.null_values);
    const bool is_missing = number && std::isnan(*number);
    keys.push_back((space.of_text(is_missing ? "" : cell) & ~Key{1}) | static_cast<Key>(label));
    profile.empty += cell.empty() ? 1 : 0;
    Group& side = is_missing ? missing : present;
    side = side + Group{1, label};
    if (is_missing) continue;
    ++profile.present;
    if (number) {
      profile.numbers.push_back(*number);
      if (label != 0) positives.push_back(*number);
      profile.all_whole &= *number == std::floor(*number);
      profile.has_leading_zeros |= cell.size() > 1 && cell[0] == '0' && is_digit(cell[1]);
    } else {
      note_text(cell, row, separator, profile);
    }
  }
  count_values(keys, space.of_text(""), profile);
  const double sampled_share = static_cast<double>(sample.rows.count) / sample.population;
  profile.values_recur = profile.present - profile.distinct > 0.6 * sampled_share * profile.present;
  profile.explained_by_presence = explained_by_split(present, missing);
  profile.rates_by_value.overall = profile.rates_by_size.overall = present.rate();

  relate_to_label(positives, profile);
  return profile;
}

}  // namespace fitmill

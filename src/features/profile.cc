#include "features/profile.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <regex>

#include "fitmill/features/keys.h"

namespace fitmill {
namespace {

struct LabelledNumber {
  double value;
  float label;
};

// Such as "$1,200.50", "12 %" and "3,5".
bool is_formatted_number(std::string_view cell) {
  for (const std::string_view unit : {"$", "€", "£", "%"}) {
    if (cell.starts_with(unit)) cell.remove_prefix(unit.size());
    if (cell.ends_with(unit)) cell.remove_suffix(unit.size());
  }
  if (cell.starts_with('-')) cell.remove_prefix(1);
  cell = trim(cell);
  if (cell.find_first_not_of("0123456789,.' ") != std::string_view::npos) return false;
  // Separators come before groups of three digits, unlike those of dates, addresses and lists.
  static const std::regex pattern(R"((\d+|\d{1,3}([,' ]\d{3})+|\d{1,3}(\.\d{3})+(?=,))([.,]\d+)?)");
  return cell.size() < 32 && std::regex_match(cell.begin(), cell.end(), pattern);
}

// `keys` hold their row's label in the lowest bit.
void count_values(std::vector<Key>& keys, Key missing, Profile& profile) {
  std::ranges::sort(keys);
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
    error += ones * std::pow(1 - guess_for_one, 2) + (count - ones) * std::pow(guess_for_zero, 2);
    if ((*run | 1) != (missing | 1)) {
      ++profile.distinct;
      profile.repeated += count > 1 ? count : 0;
    }
    run = end;
  }
  if (rate > 0 && rate < 1)
    profile.explained_by_value = 1 - error / keys.size() / (rate - rate * rate);
}

void relate_to_label(std::span<const LabelledNumber> sorted, Profile& profile) {
  const auto ones_in = [](auto begin, auto end) {
    return std::accumulate(begin, end, 0.0, [](double sum, auto row) { return sum + row.label; });
  };
  const double ones = ones_in(sorted.begin(), sorted.end());
  const double zeros = sorted.size() - ones;
  if (ones == 0 || zeros == 0) return;

  const double rate = ones / sorted.size();
  double rank_sum = 0;
  auto octile = sorted.begin();
  for (auto run = sorted.begin(); run != sorted.end();) {
    const auto end =
        std::find_if(run, sorted.end(), [&](auto row) { return row.value > run->value; });
    rank_sum += ones_in(run, end) * ((run - sorted.begin()) + (end - sorted.begin()) + 1) / 2;
    if (const double count = end - octile; 8 * count >= sorted.size() || end == sorted.end()) {
      profile.trend +=
          std::pow(ones_in(octile, end) - count * rate, 2) / (count * rate * (1 - rate));
      octile = end;
    }
    run = end;
  }
  profile.auc = (rank_sum - ones * (ones + 1) / 2) / (ones * zeros);
}

}  // namespace

Profile profile_column(const Sample& sample, size_t column) {
  const KeySpace space("");
  Profile profile;
  std::vector<Key> keys;
  std::vector<LabelledNumber> numbers;
  for (size_t row = 0; row < sample.rows.count; ++row) {
    const std::string_view cell = sample.rows.columns[column][row];
    const float label = sample.labels.empty() ? 0 : sample.labels[row];
    const auto number = read_number(cell, sample.null_values);
    const bool is_missing = number && std::isnan(*number);
    keys.push_back((space.of_text(is_missing ? "" : cell) & ~Key{1}) | static_cast<Key>(label));
    profile.empty += cell.empty() ? 1 : 0;
    if (is_missing) continue;
    ++profile.present;
    if (number) {
      numbers.push_back({*number, label});
      profile.all_whole &= *number == std::floor(*number);
      profile.has_leading_zeros |= cell.size() > 1 && cell[0] == '0' && is_digit(cell[1]);
    } else if (is_formatted_number(cell)) {
      if (profile.formatted++ == 0) profile.first_formatted_row = row;
    }
  }
  count_values(keys, space.of_text(""), profile);

  std::ranges::sort(numbers, {}, &LabelledNumber::value);
  relate_to_label(numbers, profile);
  profile.numbers.resize(numbers.size());
  std::ranges::transform(numbers, profile.numbers.begin(), &LabelledNumber::value);
  return profile;
}

}  // namespace fitmill

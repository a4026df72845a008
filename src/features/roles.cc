#include "features/roles.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace fitmill {
namespace {

// In fewer cells than this, most things look unique or informative by chance.
constexpr size_t kFewestToJudge = 50;

// Names such as id, user_id, itemId, ADID and "zip code".
bool is_named_like_an_id(std::string_view name) {
  const std::string lower = lowercase(name);
  if (lower.starts_with("id_") || name.ends_with("Id")) return true;
  if (name.ends_with("ID") && !name.ends_with("AID") && !name.ends_with("BID")) return true;
  const std::string_view word = std::string_view(lower).substr(lower.find_last_of("_-. ") + 1);
  constexpr std::array kWords{"id",  "uid", "uuid", "guid",   "key",    "hash",    "code",
                              "zip", "sku", "isbn", "userid", "itemid", "zipcode", "postcode"};
  return std::ranges::contains(kWords, word);
}

// If each value is in m rows of the population, then a sampled row meets its value again in the
// sample with a chance of about (m - 1) * sampled / population.
bool is_near_unique(const Profile& profile, const Sample& sample) {
  const double sampled_share = static_cast<double>(sample.rows.count) / sample.population;
  const double repeated_share = static_cast<double>(profile.repeated) / profile.present;
  return profile.present >= kFewestToJudge && repeated_share < 0.1 * sampled_share;
}

// Ids that were counted out or hashed fill their range evenly, which measurements seldom do.
bool is_evenly_spread(const std::vector<double>& sorted) {
  const double range = sorted.back() - sorted.front();
  return std::ranges::all_of(std::array{0.1, 0.25, 0.5, 0.75, 0.9}, [&](double share) {
    const double place = (sorted[share * sorted.size()] - sorted.front()) / range;
    return std::abs(place - share) < 0.12;
  });
}

// Text among numbers is a mistake, or an unknown mark for missing, and encoding reports it. But
// among a handful of values, text that recurs is one more of them, as in 0, 1, 2 and "3+".
bool holds_numbers(const Profile& profile) {
  const size_t strays = profile.present - profile.numbers.size();
  if (profile.distinct_numbers <= 20)
    return strays == 0 || (strays <= 2 && profile.present >= 10 * strays);
  const bool has_few_marks = profile.distinct <= profile.distinct_numbers + 2;
  return strays * 50 <= profile.present || has_few_marks;
}

bool is_id(std::string_view name, const Profile& profile, const Sample& sample) {
  if (!profile.all_whole) return false;
  const auto& numbers = profile.numbers;
  const double range = numbers.back() - numbers.front();
  const bool exceeds_a_double = std::max(-numbers.front(), numbers.back()) > 0x1p53;
  if (is_named_like_an_id(name) || profile.has_leading_zeros || exceeds_a_double) return true;
  if (profile.distinct <= 100) return false;

  const bool is_even = is_evenly_spread(numbers);
  const bool counts_rows =
      is_even && range <= 2.0 * sample.population && is_near_unique(profile, sample);
  if (counts_rows) return true;
  if (sample.labels.empty() || profile.order_matters) return false;
  return profile.values_recur ? profile.identity_matters || is_even : is_even && range > 1e8;
}

}  // namespace

Verdict infer_role(std::string_view name, const Profile& profile, const Sample& sample) {
  const bool is_everything = sample.rows.count == sample.population;
  if (profile.empty == sample.rows.count && is_everything) return {Role::kIgnored, "empty"};
  if (profile.present == 0) return {Role::kCategory, ""};

  // As among numbers, a stray is then an error.
  if (50 * profile.times >= 49 * profile.present) return {Role::kTime, ""};
  if (2 * profile.other_dates > profile.present) {
    return {is_near_unique(profile, sample) ? Role::kIgnored : Role::kCategory,
            "dates, which only in ISO 8601 would be times"};
  }
  const bool is_numeric = holds_numbers(profile);
  if (is_numeric && !is_id(name, profile, sample)) return {Role::kNumber, ""};
  if (is_near_unique(profile, sample)) return {Role::kIgnored, "nearly unique"};
  return {Role::kCategory, is_numeric ? "integer ids" : ""};
}

bool gives_label_away(const Profile& profile, Role role, const Sample& sample) {
  if (role == Role::kIgnored || sample.rows.count < kFewestToJudge) return false;
  const bool ranks_every_row =
      role == Role::kNumber && 10 * profile.present >= 9 * sample.rows.count;
  return std::max(profile.explained_by_value, profile.explained_by_presence) >= 0.9 ||
         (ranks_every_row && std::abs(profile.auc - 0.5) >= 0.49);
}

}  // namespace fitmill

#include "fitmill/features/timestamp.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "fitmill/base/text.h"

namespace fitmill {
namespace {

// Takes pieces off the front of some text, and remembers whether one was not there.
struct Cursor {
  std::string_view rest;
  bool has_failed = false;

  bool skip(std::string_view any_of) {
    if (rest.empty() || !any_of.contains(rest.front())) return false;
    rest.remove_prefix(1);
    return true;
  }

  int digits(size_t fewest, size_t most, int highest) {
    int value = 0;
    size_t count = 0;
    for (; count < std::min(most, rest.size()) && is_digit(rest[count]); ++count) {
      value = value * 10 + (rest[count] - '0');
    }
    has_failed |= count < fewest || value > highest;
    rest.remove_prefix(count);
    return value;
  }

  int after(std::string_view separators, int highest) {
    has_failed |= !skip(separators);
    return digits(1, 2, highest);
  }
};

double take_time_of_day(Cursor& cursor) {
  double seconds = cursor.digits(1, 2, 24) * 3600;
  seconds += cursor.after(":", 59) * 60;
  if (cursor.skip(":")) seconds += cursor.digits(2, 2, 60);
  if (cursor.skip(".,")) {
    for (double place = 0.1; !cursor.rest.empty() && is_digit(cursor.rest.front()); place /= 10) {
      seconds += place * cursor.digits(1, 1, 9);
    }
  }

  cursor.skip(" ");
  const int sign = cursor.rest.starts_with('-') ? 1 : -1;
  if (cursor.skip("+-")) {
    seconds += sign * cursor.digits(2, 2, 23) * 3600;
    cursor.skip(":");
    seconds += sign * cursor.digits(0, 2, 59) * 60;
  } else if (cursor.rest == "Z" || cursor.rest == "UTC") {
    cursor.rest = {};
  }
  return seconds;
}

}  // namespace

std::optional<double> parse_timestamp(std::string_view text) {
  if (const auto number = parse<double>(text))
    return std::isfinite(*number) ? number : std::nullopt;
  Cursor cursor{text};
  const std::chrono::year year(cursor.digits(4, 4, 9999));
  const int month = cursor.after("-/", 12);
  const std::chrono::year_month_day date = year / month / cursor.after("-/", 31);
  const double time_of_day = cursor.skip("T ") ? take_time_of_day(cursor) : 0;
  if (cursor.has_failed || !cursor.rest.empty() || !date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() * 86400.0 + time_of_day;
}

std::optional<HourOfWeek> hour_of_week(std::string_view text) {
  const auto number = parse<double>(text);
  double seconds = number ? *number : parse_timestamp(text).value_or(NAN);
  // In seconds, this is the year 5138. In milliseconds it is 1973.
  constexpr double kLatest = 1e11;
  // Before 1973. It is more likely a spreadsheet's count of days, or a date such as 20261231.
  constexpr double kEarliest = 1e8;
  if (number && seconds > 0 && seconds < kEarliest) return std::nullopt;
  for (int i = 0; i < 3 && number && std::abs(seconds) >= kLatest; ++i) seconds /= 1000;
  if (!(std::abs(seconds) < 10 * kLatest)) return std::nullopt;
  constexpr int kWeek = 7 * 24;
  constexpr int kThursday = 3 * 24;
  const auto hours = static_cast<int64_t>(std::floor(seconds / 3600)) + kThursday;
  const int hour = (hours % kWeek + kWeek) % kWeek;
  return HourOfWeek{hour % 24, hour / 24};
}

Error not_a_time(const Location& where, std::string_view column, std::string_view cell) {
  return Error(where, "column {}: expected a time, got {}", quote(column), quote(cell))
      .with_hint(
          "a time is written like 2026-12-31 or 2026-12-31T23:59:00Z, or counts seconds since "
          "1970");
}

}  // namespace fitmill

#pragma once

#include <optional>
#include <string_view>

#include "fitmill/base/error.h"

namespace fitmill {

/// A number as it stands, or an ISO 8601 date or time as seconds since 1970. With no zone it is
/// UTC. A space may stand for the `T`, and slashes for the date's hyphens.
std::optional<double> parse_timestamp(std::string_view text);

/// In UTC.
struct HourOfWeek {
  int hour;
  /// From 0 on Monday.
  int weekday;
};

/// Of a timestamp. A number counts from 1970 in seconds, or by its size in thousandths, millionths
/// or billionths of one.
std::optional<HourOfWeek> hour_of_week(std::string_view text);

Error not_a_time(const Location& where, std::string_view column, std::string_view cell);

}  // namespace fitmill

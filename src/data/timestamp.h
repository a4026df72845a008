#pragma once

#include <optional>
#include <string_view>

namespace fitmill {

/// A number as it stands, or an ISO 8601 date or time as seconds since 1970. With no zone it is
/// UTC. A space may stand for the `T`, and slashes for the date's hyphens.
std::optional<double> parse_timestamp(std::string_view text);

}  // namespace fitmill

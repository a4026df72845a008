#pragma once

#include <optional>

#include "fitmill/features/fit.h"

namespace fitmill {

/// The role that `options` gives each column, if any. Throws at a name that matches no column.
std::vector<std::optional<Role>> given_roles(const FeatureOptions& options,
                                             std::span<const std::string> names);

/// For each of a setting's `groups`, such as `site*hour`, the places of its columns among `names`.
std::vector<std::vector<size_t>> find_groups(std::string_view key,
                                             std::span<const std::string> groups, char separator,
                                             std::span<const std::string> names);

}  // namespace fitmill

#include "features/given_roles.h"

#include <fnmatch.h>

#include <algorithm>

#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

bool matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

Error no_match(std::string_view key, std::string_view pattern, std::span<const std::string> names) {
  return Error("{}: no feature column matches {}", key, quote(pattern))
      .with_hint("{}", suggest_column(pattern, names));
}

// The columns that a setting names, by name or else by pattern.
std::vector<bool> select(std::string_view key, std::span<const std::string> patterns,
                         std::span<const std::string> names) {
  std::vector<bool> selected(names.size());
  if (patterns.empty()) return selected;
  const NameIndex index(names);
  for (const std::string& pattern : patterns) {
    if (const auto exact = index.find(pattern)) {
      selected[*exact] = true;
      continue;
    }
    bool matches_any = false;
    for (size_t i = 0; i < names.size(); ++i) {
      if (matches(pattern, names[i])) selected[i] = matches_any = true;
    }
    if (!matches_any) throw no_match(key, pattern, names);
  }
  return selected;
}

}  // namespace

std::vector<std::optional<Role>> given_roles(const FeatureOptions& options,
                                             std::span<const std::string> names) {
  std::vector<std::optional<Role>> roles(names.size());
  for (const Role role : kFeatureRoles) {
    const auto selected =
        select(fmt::format("features.{}", name_of(role)), options.with_role(role), names);
    for (size_t i = 0; i < names.size(); ++i) {
      if (const auto other = selected[i] ? std::exchange(roles[i], role) : std::nullopt) {
        throw Error("column {} is in both features.{} and features.{}", quote(names[i]),
                    name_of(*other), name_of(role));
      }
    }
  }
  const auto listed = select("features.columns", options.columns, names);
  const auto ignored = select("features.ignore", options.ignore, names);
  for (size_t i = 0; i < names.size(); ++i) {
    if (ignored[i] || (!roles[i] && !options.columns.empty() && !listed[i]))
      roles[i] = Role::kIgnored;
  }
  return roles;
}

std::vector<std::vector<size_t>> find_groups(std::string_view key,
                                             std::span<const std::string> groups, char separator,
                                             std::span<const std::string> names) {
  const NameIndex index(names);
  std::vector<std::vector<size_t>> found;
  for (const std::string& group : groups) {
    std::vector<size_t>& places = found.emplace_back();
    for (const std::string& name : split(group, separator)) {
      const auto place = index.find(name);
      if (!place) throw no_match(key, name, names);
      if (!std::ranges::contains(places, *place)) places.push_back(*place);
    }
    if (places.size() < 2)
      throw Error("{}: expected two or more columns, as in a{}b, got {}", key, separator,
                  quote(group));
  }
  return found;
}

std::vector<std::string> columns_in_use(const FeatureOptions& options,
                                        std::span<const std::string> names) {
  const auto roles = given_roles(options, names);
  std::vector<std::string> used;
  for (size_t i = 0; i < names.size(); ++i) {
    if (roles[i] != Role::kIgnored) used.push_back(names[i]);
  }
  return used;
}

bool may_be_used(const FeatureOptions& options, const std::string& name) {
  const auto excludes = [&](const std::string& pattern) {
    return pattern == name || (pattern.contains('*') && matches(pattern, name));
  };
  const auto includes = [&](std::span<const std::string> patterns) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return equal_ignoring_case(pattern, name) || matches(pattern, name);
    });
  };
  if (std::ranges::any_of(options.ignore, excludes)) return false;
  return options.columns.empty() || includes(options.columns) ||
         std::ranges::any_of(kFeatureRoles,
                             [&](Role role) { return includes(options.with_role(role)); });
}

}  // namespace fitmill

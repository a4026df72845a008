#pragma once

#include <optional>
#include <string>
#include <vector>

// Hive and Spark keep a partition's columns in its path, as in `day=2026-12-31/hour=1/part-0`.
namespace fitmill {

/// The names and values, with escapes undone and a null as empty text.
std::vector<std::pair<std::string, std::string>> partitions_of(const std::string& path);

/// Of the innermost folder with this name, in any letter case.
std::optional<std::string> partition_value(const std::string& path, std::string_view name);

}  // namespace fitmill

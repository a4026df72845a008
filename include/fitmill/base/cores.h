#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace fitmill {

/// The cores that this process may keep busy, given its affinity mask and its cgroup's quota.
size_t available_cores();

/// The tightest CPU quota, in cores, of this process's cgroup (v1 or v2) and its ancestors.
/// `root` is where /proc and /sys are found.
std::optional<double> cgroup_cpu_quota(const std::filesystem::path& root = "/");

}  // namespace fitmill

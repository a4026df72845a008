#include "fitmill/base/cores.h"

#include <sched.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>

#include "fitmill/base/text.h"

namespace fitmill {
namespace {

// No limit is "max" in v2, which fails to parse, and -1 in v1.
std::optional<double> quota_of(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (std::ifstream v2(group / "cpu.max"); v2) {
    v2 >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

}  // namespace

std::optional<double> cgroup_cpu_quota(const std::filesystem::path& root) {
  std::optional<double> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    const bool is_v2 = controllers.empty();
    if (!is_v2 && !std::ranges::contains(split(controllers, ','), "cpu")) continue;
    const auto mount = root / "sys/fs/cgroup" / (is_v2 ? "" : "cpu");
    // A container sees its own group at the mount point, which the walk upwards reaches last.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = quota_of(mount / group)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

size_t available_cores() {
  cpu_set_t allowed;
  const size_t cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : std::thread::hardware_concurrency();
  // Rounded down: one throttled thread stalls all the others at the next barrier.
  return std::max<size_t>(1, std::min<double>(cores, cgroup_cpu_quota().value_or(cores)));
}

}  // namespace fitmill

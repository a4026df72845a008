#include "jobs/agent/hosts.h"

#include <fnmatch.h>

#include <algorithm>

#include "fitmill/base/cores.h"
#include "fitmill/base/range.h"
#include "fitmill/base/text.h"
#include "jobs/agent/sandbox.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {
namespace {

// As CUDA_VISIBLE_DEVICES names them.
std::vector<std::string> visible_gpus(const Plan& plan) {
  std::vector<std::string> gpus;
  if (const auto listed = given_variable(plan, "CUDA_VISIBLE_DEVICES")) {
    for (const std::string& gpu : split(*listed, ',')) {
      if (gpu.empty() || gpu.starts_with('-')) break;
      gpus.push_back(gpu);
    }
    return gpus;
  }
  for (const auto& device : std::filesystem::directory_iterator("/dev")) {
    if (fnmatch("nvidia[0-9]*", device.path().filename().c_str(), 0) == 0)
      gpus.push_back(std::to_string(gpus.size()));
  }
  return gpus;
}

}  // namespace

std::vector<std::string> host_names(const JobSpec& spec) {
  std::vector<std::string> names;
  for (int64_t number = 1; number <= spec.instances; ++number)
    names.push_back(fmt::format("algo-{}", number));
  std::ranges::sort(names);
  return names;
}

std::vector<Host> hosts_of(const Plan& plan) {
  const std::vector<std::string> names = host_names(plan.spec);
  const std::vector<std::string> gpus = visible_gpus(plan);
  const size_t cores = std::max<size_t>(1, available_cores() / names.size());
  const size_t gpus_each = gpus.empty() ? 0 : std::max<size_t>(1, gpus.size() / names.size());
  std::vector<Host> hosts;
  for (const std::string& name : names) {
    const auto root = JobFolder(plan).hosts() / name;
    Host host{hosts.size(), name, root, plan.isolated ? kContractRoot : root, cores};
    for (size_t i = 0; i < gpus_each; ++i)
      host.gpus.push_back(gpus[(host.index * gpus_each + i) % gpus.size()]);
    hosts.push_back(std::move(host));
  }
  return hosts;
}

std::optional<std::string> given_variable(const Plan& plan, const std::string& name) {
  if (const auto found = plan.spec.env.find(name); found != plan.spec.env.end())
    return found->second;
  const char* const inherited = std::getenv(name.c_str());
  return inherited == nullptr ? std::nullopt : std::optional<std::string>(inherited);
}

}  // namespace fitmill::jobs

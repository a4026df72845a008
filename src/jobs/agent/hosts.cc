#include "jobs/agent/hosts.h"

#include <fnmatch.h>

#include <algorithm>

#include "fitmill/base/cores.h"
#include "fitmill/base/ports.h"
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
  const size_t sharers = plan.station ? 1 : names.size();
  size_t cores = std::max<size_t>(1, available_cores() / sharers);
  if (plan.station && plan.station->cores > 0) cores = std::min(cores, plan.station->cores);
  const size_t gpus_each = gpus.empty() ? 0 : std::max<size_t>(1, gpus.size() / sharers);
  const std::string interface =
      plan.station ? interface_of(address_towards(plan.station->landmark)) : "lo";
  std::vector<Host> hosts;
  for (const std::string& name : names) {
    const auto root = JobFolder(plan).hosts() / name;
    Host host{hosts.size(), name, root, plan.isolated ? kContractRoot : root, cores, {}, interface};
    for (size_t i = 0; i < gpus_each; ++i)
      host.gpus.push_back(gpus[(host.index * gpus_each + i) % gpus.size()]);
    hosts.push_back(std::move(host));
  }
  return hosts;
}

std::vector<Host> own_hosts(const Plan& plan) {
  return plan.station ? std::vector{hosts_of(plan).at(plan.station->host)} : hosts_of(plan);
}

std::vector<Post> loopback_posts(const Plan& plan) {
  const std::vector<uint16_t> ports = free_ports(Post::kPorts * plan.spec.instances);
  std::vector<Post> posts;
  // Unlike a host's name, this address resolves on every system, and is never sent to a proxy.
  for (auto first = ports.begin(); first != ports.end(); first += Post::kPorts)
    posts.push_back({"127.0.0.1", {first, first + Post::kPorts}});
  return posts;
}

std::optional<std::string> given_variable(const Plan& plan, const std::string& name) {
  if (const auto found = plan.spec.env.find(name); found != plan.spec.env.end())
    return found->second;
  const char* const inherited = std::getenv(name.c_str());
  return inherited == nullptr ? std::nullopt : std::optional<std::string>(inherited);
}

}  // namespace fitmill::jobs

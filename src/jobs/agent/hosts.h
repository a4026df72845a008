#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fitmill/jobs/plan.h"

namespace fitmill::jobs {

/// algo-1 and so on, sorted as text, as SageMaker lists them. A host's place here is its rank.
std::vector<std::string> host_names(const JobSpec& spec);

/// One of a job's instances.
struct Host {
  size_t index = 0;
  std::string name;
  /// The folder that stands for /opt/ml, and the path at which the script sees it.
  std::filesystem::path root;
  std::filesystem::path visible_root;
  /// Its share of the machine.
  size_t cores = 1;
  std::vector<std::string> gpus;
  /// Of the network that joins it to the others.
  std::string interface = "lo";
};

/// On a cluster, the others are taken to be like this machine.
std::vector<Host> hosts_of(const Plan& plan);

/// Those on this machine.
std::vector<Host> own_hosts(const Plan& plan);

/// Where the others reach a host in one attempt.
struct Post {
  static constexpr size_t kPorts = 3;

  std::string address;
  /// Free ones, for its script, its parameter server, and PyTorch's store.
  std::vector<uint16_t> ports;
};

/// For a job whose hosts are all on this machine.
std::vector<Post> loopback_posts(const Plan& plan);

/// A variable as the job's processes would get it from its spec or from this process, or nothing.
std::optional<std::string> given_variable(const Plan& plan, const std::string& name);

}  // namespace fitmill::jobs

#pragma once

#include <map>
#include <string>
#include <vector>

#include "jobs/agent/hosts.h"

namespace fitmill::jobs {

/// What SageMaker and its training toolkit tell a script on one host.
struct Contract {
  Contract(const Plan& plan, const Host& host);

  /// The hyperparameters, and then the spec's arguments.
  std::vector<std::string> arguments;
  Environment variables;
  /// The contents of input/config, by name.
  std::map<std::string, nlohmann::json> config_files;
};

/// A path in /opt/ml as the script can reach it. Other text stays as it is.
std::string as_visible(const Host& host, const std::string& text);

}  // namespace fitmill::jobs

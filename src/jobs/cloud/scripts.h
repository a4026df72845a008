#pragma once

#include <map>
#include <string>

#include "fitmill/jobs/plan.h"

// What a script job needs on any cloud.
namespace fitmill::jobs {

/// The helper that starts an entry in a cloud's container. See src/jobs/python.
inline constexpr const char* kLauncher = "fitmill_launch.py";

/// The agent would set this, and no cloud does.
inline constexpr const char* kCheckpointVariable = "SM_CHECKPOINT_DIR";

/// Throws unless the job is a script of its own that has no secrets, and all its inputs and outputs
/// start with `scheme`, such as `s3://`.
void check_for_cloud(const Plan& plan, std::string_view scheme);

/// Throws unless `value` can be part of a host's name or a URL, as a region or a project must.
void check_place(const char* key, const std::string& value);

/// The spec's tags, by key.
std::map<std::string, std::string> tags_of(const JobSpec& spec);

/// Where a file of the job's code goes. The job's id keeps it from that of another of its name.
std::string source_uri(const JobRecord& job, std::string_view name);

/// Writes the launcher, and gives its path.
std::filesystem::path write_launcher(const JobRecord& job);

/// Such as `py311`, from that or from `3.11`.
std::string python_tag(std::string version);

/// The first two numbers of a version such as 2.6.0.
using MinorVersion = std::pair<int, int>;
MinorVersion minor_version(const std::string& version);

}  // namespace fitmill::jobs

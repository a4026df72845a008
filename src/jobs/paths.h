#pragma once

#include <filesystem>
#include <string>

#include "fitmill/jobs/spec.h"

namespace fitmill::jobs {

/// Where SageMaker's contract puts a job's files.
inline constexpr std::string_view kContractRoot = "/opt/ml";

/// Throws if `uri`, which is of code, is remote.
void check_local(const std::string& uri);

/// `search_path`, with the folder of the spec's interpreter first if it has one.
std::string beside_python(const JobSpec& spec, const std::string& search_path);

/// Makes a spec's local paths absolute, taking `~` and `file://` off. `base` is where they start.
void anchor_paths(JobSpec& spec, const std::filesystem::path& base);

/// `path` from `folder`, once links in the folders of both are followed. Empty if it is outside.
std::filesystem::path path_within(const std::filesystem::path& path,
                                  const std::filesystem::path& folder);

/// For a job whose machines have nothing in common but its remote `output`.
std::string remote_checkpoint_dir(const JobSpec& spec);

}  // namespace fitmill::jobs

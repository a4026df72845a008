#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fitmill/jobs/spec.h"

namespace fitmill::jobs {

/// Writes the files of src/jobs/python.
void write_helpers(const std::filesystem::path& folder);

/// What makes `link` lead to an environment with a spec's requirements, when it is run in the
/// snapshot.
std::vector<std::string> install_command(const JobSpec& spec, const std::filesystem::path& helpers,
                                         const std::filesystem::path& home,
                                         const std::filesystem::path& link);

}  // namespace fitmill::jobs

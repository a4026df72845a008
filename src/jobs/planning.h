#pragma once

#include <filesystem>

#include "fitmill/jobs/plan.h"

namespace fitmill::jobs {

/// 16 random hexadecimal digits.
std::string new_id();

/// Checks a spec against the files that it names, and fills in all that does not depend on its back
/// end. Changes nothing on disk.
Plan make_plan(JobSpec given, const std::filesystem::path& home);

}  // namespace fitmill::jobs

#pragma once

#include <filesystem>

#include "fitmill/jobs/plan.h"

namespace fitmill::jobs {

/// Checks a spec against the files that it names, and fills in all that does not depend on its back
/// end. Changes nothing on disk.
Plan make_plan(JobSpec spec, const std::filesystem::path& home);

}  // namespace fitmill::jobs

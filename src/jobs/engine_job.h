#pragma once

#include <string>
#include <vector>

#include "fitmill/jobs/plan.h"

// Jobs that run Fitmill's own engine. It only reads its inputs, so it reads them where they are,
// and its model dir is the job's checkpoint dir.
namespace fitmill::jobs {

/// Where its config file is, in its host's folder.
inline constexpr const char* kEngineConfig = "input/config/settings.json";

/// Refuses what only a script can use, and moves `train.model_dir` to `checkpoint_dir`.
void resolve_engine_spec(JobSpec& spec);

/// Has the engine check the settings and the files.
void check_with_engine(const Plan& plan);

/// The contents of the engine's config file.
std::string engine_config(const Plan& plan, int64_t attempt);

std::vector<std::string> engine_command(const Plan& plan, const std::filesystem::path& config);

/// The patterns that find its validation metrics in its log.
std::map<std::string, std::string> engine_metrics();

}  // namespace fitmill::jobs

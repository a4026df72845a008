#pragma once

#include "fitmill/jobs/plan.h"

namespace fitmill::jobs {

/// Of all of a job's objects.
std::string object_name(const JobRecord& job);

/// The label that they and its pods have, as a selector.
std::string selector_of(const JobRecord& job);

/// The container that runs the agent.
inline constexpr const char* kContainer = "fitmill";

/// Where its code, its notices and its status lie while it runs.
std::string exchange_uri(const JobRecord& job);

/// Where a pod finds its plan, and keeps its files.
inline constexpr const char* kPlanFile = "/etc/fitmill/plan.json";
inline constexpr const char* kPodHome = "/var/lib/fitmill";

nlohmann::json job_object(const Plan& plan);

/// A headless Service, and a Secret with `plan_text`. They go when the Job with this uid does.
nlohmann::json owned_objects(const Plan& plan, const std::string& uid,
                             const std::string& plan_text);

}  // namespace fitmill::jobs

#pragma once

#include <functional>

#include "fitmill/jobs/plan.h"
#include "fitmill/jobs/status.h"

// What the back ends share that hand jobs to a scheduler, through its own commands.
namespace fitmill::jobs {

/// Throws if the program is not on the PATH.
std::filesystem::path find_client(const char* program, const char* backend);

/// Runs one with `input`, and returns its output. Throws that if it fails.
std::string run_client(std::vector<std::string> command, std::string_view input = {});

/// What `ask` gave within the last `seconds`, in any process, or else what it gives now. This keeps
/// those who wait for a job from wearing its scheduler out. Only one asks at a time.
nlohmann::json recent_answer(const JobRecord& job, const char* name, double seconds,
                             const std::function<nlohmann::json(const nlohmann::json& last)>& ask);

/// What the scheduler calls a job, once it has accepted it. Null until then.
void write_receipt(const JobRecord& job, const nlohmann::json& receipt);
nlohmann::json read_receipt(const JobRecord& job);

/// Adds what has been fetched of a job's log to the one in its folder.
void append_to_log(const JobRecord& job, std::string_view text);

/// For a job that has no receipt.
JobStatus unsubmitted_status(const JobRecord& job);

/// For a job whose scheduler is still at work on it, whatever its agent has last said.
JobStatus still_going(JobStatus status);

/// For one that has ended without its agent's verdict, or against it.
JobStatus ended_as(State verdict, std::string reason, const JobStatus& last);

}  // namespace fitmill::jobs

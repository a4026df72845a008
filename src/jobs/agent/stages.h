#pragma once

#include "jobs/agent/attempt.h"

// What an agent does before and after its attempts.
namespace fitmill::jobs {

/// Writes the helpers, looks in the object stores and installs the requirements.
Outcome prepare(const Plan& plan, Reporter& reporter, Interruptions& interruptions);

/// Whether an attempt that has gone so is to be followed by another. If so, it says so in the log.
bool is_retried(const Plan& plan, Outcome outcome, const JobStatus& status, int64_t failures);

/// Collects and delivers the outputs.
void hand_over(const Plan& plan, Outcome outcome, Reporter& reporter, Interruptions& interruptions);

/// Records the verdict that `run` gives, or its failure, and tidies up. Returns the verdict.
State settle(const Plan& plan, Reporter& reporter, const std::function<State()>& run);

}  // namespace fitmill::jobs

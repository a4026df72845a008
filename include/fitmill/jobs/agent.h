#pragma once

#include "fitmill/jobs/plan.h"

namespace fitmill::jobs {

/// Runs a job on this machine: stages its hosts, starts and watches its processes, retries,
/// collects its outputs, and records how it went in its folder. The log goes to standard output.
///
/// This takes over the process, which must have one thread: its signals, its children and its log.
void run_agent(const Plan& plan);

}  // namespace fitmill::jobs

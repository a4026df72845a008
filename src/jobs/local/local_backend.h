#pragma once

#include "fitmill/jobs/backend.h"

namespace fitmill::jobs {

/// Runs all of a job's hosts on this machine, under one agent, which a guard process watches.
const Backend& local_backend();

}  // namespace fitmill::jobs

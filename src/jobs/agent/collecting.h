#pragma once

#include <string>

#include "fitmill/jobs/plan.h"

// Each packs what the hosts left into an archive in the job's output dir, and gives its path, or
// nothing if they left no file. Of files with one name, the first host's is packed.
namespace fitmill::jobs {

std::string collect_model(const Plan& plan);
std::string collect_output_data(const Plan& plan);

/// Removes what a job that has ended no longer needs: its inputs, and folders that stayed empty.
void clear_away(const Plan& plan);

}  // namespace fitmill::jobs

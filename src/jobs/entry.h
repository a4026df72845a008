#pragma once

#include <string>

#include "fitmill/jobs/plan.h"

namespace fitmill::jobs {

/// Finds what a script job's entry is, and its requirements, interpreter and framework.
void resolve_entry(Plan& plan);

/// The file that holds the entry's code, where it is now. Empty if that is not the job's own.
std::filesystem::path entry_file(const Plan& plan);

/// The start of that file: all of any script.
std::string entry_source(const Plan& plan);

}  // namespace fitmill::jobs

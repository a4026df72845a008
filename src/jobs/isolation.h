#pragma once

#include "fitmill/jobs/plan.h"

namespace fitmill::jobs {

/// Sets `plan.isolated` by what this machine allows. Throws if the job could not work that way.
void choose_isolation(Plan& plan);

}  // namespace fitmill::jobs

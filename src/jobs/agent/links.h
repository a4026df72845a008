#pragma once

#include "jobs/agent/hosts.h"

// A script may leave links among its outputs that only make sense in its sandbox.
namespace fitmill::jobs {

bool has_links_in_outputs(const Host& host);

/// Makes each of them hold outside the sandbox too. Runs in a child that has joined it.
void settle_links(const Plan& plan, const Host& host);

}  // namespace fitmill::jobs

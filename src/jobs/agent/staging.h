#pragma once

#include "jobs/agent/hosts.h"

namespace fitmill::jobs {

/// Lays out a host's /opt/ml for one attempt. For an isolated job this mounts things, so it must
/// run in a child that has joined the host's sandbox. On a cluster, `addresses` are those of all
/// hosts.
void stage_host(const Plan& plan, const Host& host, int64_t attempt,
                std::span<const std::string> addresses);

}  // namespace fitmill::jobs

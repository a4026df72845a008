#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "jobs/agent/hosts.h"

namespace fitmill::jobs {

/// What a process's end means for its job.
enum class Duty : uint8_t {
  /// The job waits for it.
  kWorker,
  /// A worker after whose end the others have only the job's grace to finish.
  kChief,
  /// It serves the workers, and is ended after them.
  kServer,
};

/// One process of a job.
struct Launch {
  /// Its host's name, and what tells it from the host's other processes.
  std::string name;
  size_t host = 0;
  Duty duty = Duty::kWorker;
  std::vector<std::string> arguments;
  std::filesystem::path folder;
  /// What the job sets, over what it inherits. No secret is among them.
  Environment variables;
};

/// The processes of one attempt, on all hosts, in order of rank.
std::vector<Launch> plan_launches(const Plan& plan, int64_t attempt, std::span<const Post> posts);

/// This process's environment, less what an enclosing job put there, with the job's own variables
/// and secrets.
Environment inherited_environment(const Plan& plan);

/// The interpreter that has the job's requirements.
std::filesystem::path python_of(const Plan& plan);

}  // namespace fitmill::jobs

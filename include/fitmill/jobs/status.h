#pragma once

#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace fitmill::jobs {

enum class State : uint8_t { kStarting, kRunning, kStopping, kCompleted, kFailed, kStopped };

/// A job in a final state never changes again, and has no process.
constexpr bool is_final(State state) { return state >= State::kCompleted; }

/// In lower case, such as "running".
std::string_view name_of(State state);
State state_named(std::string_view name);

/// Seconds since 1970, as all of a job's times are.
double time_now();

struct JobStatus {
  State state = State::kStarting;
  /// What the job is busy with, until it ends.
  std::string phase;
  /// From 1.
  int64_t attempt = 1;
  /// 0 until it has.
  double ended = 0;
  /// The agent's process id, until the job ends.
  int64_t agent = 0;

  /// Why the job failed or stopped.
  std::string reason;
  /// Of the process that failed first: its name, its exit status and the end of its output.
  std::string failed_process;
  int exit_code = 0;
  std::string log_tail;

  /// The latest value of each metric that has had one.
  std::map<std::string, double> metrics;
  /// model.tar.gz and output.tar.gz. Each is empty if the job left nothing to put there.
  std::string model_data;
  std::string output_data;
  /// A folder that holds outputs which could not be packed, if there are any.
  std::string unpacked;
};

void to_json(nlohmann::json& json, const JobStatus& status);
void from_json(const nlohmann::json& json, JobStatus& status);

}  // namespace fitmill::jobs

#include "jobs/scheduler.h"

#include <fcntl.h>
#include <sys/file.h>

#include <fstream>

#include "fitmill/base/file.h"
#include "fitmill/base/json.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

nlohmann::json read_json(const fs::path& path) {
  const nlohmann::json value = nlohmann::json::parse(std::ifstream(path), nullptr, false);
  return value.is_discarded() ? nlohmann::json() : value;
}

}  // namespace

fs::path find_client(const char* program, const char* backend) {
  if (const auto path = find_program(program, own_environment()["PATH"])) return *path;
  throw Error("the back end {} needs {}, which is not on the PATH", backend, program);
}

std::string run_client(std::vector<std::string> command, std::string_view input) {
  const std::string name = fs::path(command[0]).filename();
  const Descriptor file = Descriptor::in_memory(input);
  const auto [exit, output] = run_to_end({.arguments = std::move(command), .input = file.number()});
  if (exit.code() == 0) return output;
  throw Error("{} {}: {}", name, exit.describe(), printable(trim(output).substr(0, 2000)))
      .as_failure();
}

nlohmann::json recent_answer(const JobRecord& job, const char* name, double seconds,
                             const std::function<nlohmann::json(const nlohmann::json& last)>& ask) {
  const fs::path path = job.folder / fmt::format("{}.json", name);
  const Descriptor lock(job.folder / fmt::format("{}.lock", name), O_RDWR | O_CREAT);
  checked(TEMP_FAILURE_RETRY(flock(lock.number(), LOCK_EX)), "lock", path);
  nlohmann::json kept = read_json(path);
  if (kept.is_null() || std::abs(time_now() - kept["time"].get<double>()) >= seconds) {
    kept["answer"] = ask(kept["answer"]);
    kept["time"] = time_now();
    write_quickly(path, json_text(kept));
  }
  return kept["answer"];
}

void write_receipt(const JobRecord& job, const nlohmann::json& receipt) {
  write_file(job.folder / "receipt.json", json_text(receipt));
}

nlohmann::json read_receipt(const JobRecord& job) { return read_json(job.folder / "receipt.json"); }

void append_to_log(const JobRecord& job, std::string_view text) {
  const fs::path log = JobFolder(job).log();
  if (!write_all(Descriptor(log, O_WRONLY | O_CREAT | O_APPEND).number(), text))
    throw Error::from_errno("write", log);
}

JobStatus unsubmitted_status(const JobRecord& job) {
  if (is_attended(JobFolder(job).log()) || !read_receipt(job).is_null())
    return {.phase = "being submitted"};
  return ended_as(State::kFailed, "its submission was cut short", {});
}

JobStatus still_going(JobStatus status) {
  if (is_final(status.state)) status = {State::kStopping, "cleaning up", status.attempt};
  return status;
}

JobStatus ended_as(State verdict, std::string reason, const JobStatus& last) {
  JobStatus status = last;
  status.state = verdict;
  status.phase.clear();
  status.agent = 0;
  status.ended = last.ended > 0 ? last.ended : time_now();
  status.reason = std::move(reason);
  return status;
}

}  // namespace fitmill::jobs

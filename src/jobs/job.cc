#include "fitmill/jobs/job.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "fitmill/base/error.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/signals.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/backend.h"
#include "jobs/log_reader.h"
#include "jobs/store.h"

namespace fitmill::jobs {

Job::Job(std::filesystem::path home, JobRecord record)
    : home_(std::move(home)), record_(std::move(record)) {}

JobStatus Job::status() const {
  const Store store = Store::open(home_);
  if (auto stored = store.final_status(record_)) return *stored;
  return store.refresh({&record_, 1}).front();
}

void Job::read_log(const LogSink& sink, const LogOptions& options) const {
  LogReader(record_, options).read(sink);
}

JobStatus Job::wait(const LogSink& sink, const LogOptions& options) const {
  const Backend& backend = backend_named(spec().backend);
  LogReader reader(record_, options);
  const Stopwatch clock;
  for (State state = status().state; !is_final(state); state = backend.status(record_).state) {
    if (sink) reader.read(sink);
    throw_if_interrupted();
    // A short job is seen to end at once, and a long one costs little to watch.
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::clamp(clock.seconds() / 100, 0.001, 0.1)));
  }
  JobStatus final_status = status();
  if (sink) reader.read(sink);
  return final_status;
}

void Job::stop(std::optional<double> grace) const {
  if (grace && (!std::isfinite(*grace) || *grace < 0))
    throw Error("grace: expected 0 or more, got {}", *grace);
  if (!is_final(status().state))
    backend_named(spec().backend).stop(record_, grace.value_or(spec().grace));
}

void check_completed(const std::string& name, const JobStatus& status) {
  if (status.state == State::kCompleted) return;
  std::string message =
      fmt::format("job {} {}: {}", name, name_of(status.state), printable(status.reason));
  if (!status.log_tail.empty())
    message +=
        fmt::format("\nThe end of the log of {}:\n{}", status.failed_process, status.log_tail);
  throw Error("{}", message).as_failure();
}

}  // namespace fitmill::jobs

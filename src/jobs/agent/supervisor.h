#pragma once

#include <deque>
#include <functional>
#include <set>
#include <string>

#include "jobs/agent/interruptions.h"
#include "jobs/agent/launches.h"
#include "jobs/agent/reporter.h"

namespace fitmill::jobs {

/// Starts processes, logs their output, and ends them and all that they started. It reaps every
/// child of this process, so only one may live at a time. None of them outlasts it.
class Supervisor {
 public:
  struct Process {
    std::string name;
    Duty duty = Duty::kWorker;
    LineStream lines;
    pid_t pid = 0;
    Descriptor output;
    std::optional<Exit> exit;
  };

  Supervisor(Reporter& reporter, Interruptions& interruptions);
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  /// Runs `body`, if there is one, in place of the command's program.
  Process& start(const std::string& name, Duty duty, bool is_labelled, Command command,
                 const std::function<void()>& body = {});

  /// Returns true once `is_done` does, or false as soon as a process fails or the job is
  /// interrupted. `is_done` is asked ten times a second, and whenever there is news or `news` is
  /// readable.
  bool run_until(const std::function<bool()>& is_done, int news = -1);

  [[nodiscard]] bool is_running(Duty duty) const;

  /// The first to fail of its own accord, or null.
  [[nodiscard]] const Process* first_failed() const { return first_failed_; }

  /// Sends SIGTERM to the workers and to whatever any process has left behind, and SIGKILL after
  /// `grace` seconds, or sooner if an interruption says so. Returns when they are gone.
  void end_workers(double grace) { end(grace, true); }

  /// Likewise, for the servers too.
  void end_all(double grace) { end(grace, false); }

  /// Only logs output and notes ends, until `is_done`.
  void idle_until(const std::function<bool()>& is_done);

  /// Waits up to `seconds` for a process to end by itself.
  void await(const Process& process, double seconds);

 private:
  void end(double grace, bool spare_servers);
  void handle_events(int milliseconds, int news = -1);
  void read_output(Process& process);

  Reporter& reporter_;
  Interruptions& interruptions_;
  std::deque<Process> processes_;
  const Process* first_failed_ = nullptr;
  bool is_ending_ = false;
  std::string buffer_;
};

}  // namespace fitmill::jobs

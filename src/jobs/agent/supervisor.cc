#include "jobs/agent/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "fitmill/base/descendants.h"

namespace fitmill::jobs {
namespace {

// What a pipe holds by default.
constexpr size_t kReadSize = size_t{64} << 10;
constexpr double kPatienceAfterKill = 10;

bool runs_one_of(pid_t pid, std::initializer_list<std::string_view> programs) {
  std::error_code gone;
  const auto program = std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), gone);
  return std::ranges::contains(programs, program.filename().native());
}

// As in `train | tee log`. It ends with its input, and until then the script must be able to print.
bool is_filter(pid_t pid) {
  std::error_code gone;
  return std::filesystem::is_fifo(fmt::format("/proc/{}/fd/0", pid), gone) &&
         runs_one_of(pid, {"tee", "cat", "grep", "sed", "gawk", "mawk"});
}

// A program's own children are for it to end: a script that saves a checkpoint on SIGTERM is cut
// short if its data loaders die first. But a shell passes no signal on.
void terminate(pid_t pid, const std::vector<ProcessInfo>& all, std::set<pid_t>& told) {
  if (!told.insert(pid).second || is_filter(pid)) return;
  const bool tells_children = runs_one_of(pid, {"sh", "bash", "dash", "zsh", "busybox"});
  kill(pid, SIGTERM);
  // One that is stopped could not act on it.
  kill(pid, SIGCONT);
  for (const ProcessInfo& other : all) {
    if (tells_children && other.parent == pid) terminate(other.pid, all, told);
  }
}

}  // namespace

Supervisor::Supervisor(Reporter& reporter, Interruptions& interruptions)
    : reporter_(reporter), interruptions_(interruptions), buffer_(kReadSize, '\0') {
  adopt_orphans();
}

Supervisor::~Supervisor() { kill_descendants(); }

Supervisor::Process& Supervisor::start(const std::string& name, Duty duty, bool is_labelled,
                                       Command command, const std::function<void()>& body) {
  Pipe pipe;
  fcntl(pipe.reader.number(), F_SETFL, O_NONBLOCK);
  command.output = pipe.writer.number();
  command.orphan_signal = SIGKILL;
  const pid_t pid = body ? spawn(command, body) : spawn(command);
  return processes_.emplace_back(
      Process{name, duty, LineStream(reporter_, is_labelled ? "[" + name + "] " : ""), pid,
              std::move(pipe.reader)});
}

bool Supervisor::run_until(const std::function<bool()>& is_done, int news) {
  while (first_failed_ == nullptr && !interruptions_.check()) {
    if (is_done()) return true;
    handle_events(100, news);
  }
  return false;
}

bool Supervisor::is_running(Duty duty) const {
  return std::ranges::any_of(
      processes_, [&](const Process& process) { return process.duty == duty && !process.exit; });
}

void Supervisor::idle_until(const std::function<bool()>& is_done) {
  while (!is_done()) handle_events(20);
}

void Supervisor::await(const Process& process, double seconds) {
  const Stopwatch clock;
  idle_until([&] { return process.exit || clock.seconds() >= seconds; });
}

void Supervisor::end(double grace, bool spare_servers) {
  is_ending_ = true;
  const auto is_spared = [&](pid_t pid) {
    return spare_servers && std::ranges::any_of(processes_, [&](const Process& process) {
             return process.pid == pid && process.duty == Duty::kServer && !process.exit;
           });
  };
  std::set<pid_t> told;
  Stopwatch since_looked;
  std::vector<ProcessInfo> all;
  for (const Stopwatch clock; has_children(); handle_events(20)) {
    const double left = std::min(grace - clock.seconds(), interruptions_.seconds_left());
    // Listing processes is slow beside reading a pipe, which may be busy.
    if (!all.empty() && since_looked.seconds() < 0.005) continue;
    all = list_processes();
    since_looked = {};
    bool is_any_left = false;
    for (const auto& [pid, parent] : all) {
      if (parent != getpid() || is_spared(pid)) continue;
      is_any_left = true;
      terminate(pid, all, told);
      if (left <= 0) kill(pid, SIGKILL);
    }
    if (!is_any_left || left < -kPatienceAfterKill) break;
  }
  handle_events(0);
  for (Process& process : processes_) {
    if (process.exit) process.lines.flush();
  }
}

void Supervisor::handle_events(int milliseconds, int news) {
  std::vector<pollfd> watched;
  watched.reserve(processes_.size() + 2);
  for (const Process& process : processes_) watched.push_back({process.output.number(), POLLIN});
  watched.push_back({interruptions_.descriptor(), POLLIN});
  watched.push_back({news, POLLIN});
  // A signal that `check` took since the last reaping may have been a child's.
  siginfo_t ended{};
  waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
  poll(watched.data(), watched.size(), ended.si_pid == 0 ? milliseconds : 0);
  for (size_t i = 0; i < processes_.size(); ++i) {
    if (watched[i].revents != 0) read_output(processes_[i]);
  }

  const bool is_interrupted = interruptions_.check().has_value();
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    for (Process& process : processes_) {
      if (process.pid != pid || process.exit) continue;
      const Exit& exit = process.exit.emplace(status);
      // Its last words, which a pipe that it made larger may hold many blocks of.
      for (int left = fcntl(process.output.number(), F_GETPIPE_SZ); left > 0; left -= kReadSize)
        read_output(process);
      if (exit.code() != 0 && first_failed_ == nullptr && !is_ending_ && !is_interrupted)
        first_failed_ = &process;
    }
  }
  reporter_.tick();
}

void Supervisor::read_output(Process& process) {
  const ssize_t count = read(process.output.number(), buffer_.data(), buffer_.size());
  if (count > 0) process.lines.take({buffer_.data(), static_cast<size_t>(count)});
  if (count != 0) return;
  process.output = {};
  process.lines.flush();
}

}  // namespace fitmill::jobs

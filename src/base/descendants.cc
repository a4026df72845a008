#include "fitmill/base/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "fitmill/base/descriptor.h"
#include "fitmill/base/process.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

// What is being killed may fork meanwhile, so this goes on until `round` says that none is left.
void repeat_until_clear(const std::function<bool()>& round) {
  constexpr double kPatience = 10;
  for (const Stopwatch clock; !round() && clock.seconds() < kPatience;)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

std::vector<ProcessInfo> list_processes() {
  std::vector<ProcessInfo> processes;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = parse<pid_t>(entry.path().filename().string());
    std::string line;
    if (!pid || !std::getline(std::ifstream(entry.path() / "stat"), line, '\0')) continue;
    // The program's name, in brackets, may hold anything.
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    char state = 0;
    if (pid_t parent = 0; fields >> state >> parent) processes.push_back({*pid, parent});
  }
  return processes;
}

void adopt_orphans() { checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans", "this process"); }

bool has_children() {
  siginfo_t ignored{};
  return waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// Only children are signalled, whose ids cannot pass to another process before they are reaped.
// Their own children come up to this process, for the next round.
void kill_descendants() {
  repeat_until_clear([] {
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
    if (!has_children()) return true;
    for (const auto& [pid, parent] : list_processes()) {
      if (parent == getpid()) kill(pid, SIGKILL);
    }
    return false;
  });
}

void kill_marked(const std::string& name, const std::string& value) {
  repeat_until_clear([&] {
    bool is_clear = true;
    for (const auto& [pid, parent] : list_processes()) {
      if (pid != getpid() && environment_of(pid)[name] == value && kill(pid, SIGKILL) == 0)
        is_clear = false;
    }
    return is_clear;
  });
}

}  // namespace fitmill

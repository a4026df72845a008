// `fitmill-guard PROGRAM ARGS...` runs a program in the background, in a session of its own, and
// kills whatever it leaves behind, however it ends. The program gets SIGHUP if its guard is killed.

#include <unistd.h>

#include <csignal>

#include "cli/guard.h"
#include "fitmill/base/descendants.h"
#include "fitmill/base/descriptor.h"
#include "fitmill/base/process.h"

namespace fitmill::cli {
namespace {

int run(std::vector<std::string> arguments) {
  if (arguments.empty()) throw Error("Fitmill runs this program itself");
  // The caller reaps this process at once, and is left with no child.
  if (checked(fork(), "start", arguments[0]) > 0) return 0;
  setsid();
  adopt_orphans();

  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGTERM, SIGINT}) sigaddset(&awaited, number);
  sigprocmask(SIG_BLOCK, &awaited, nullptr);
  const pid_t child = spawn({.arguments = std::move(arguments),
                             .input = STDIN_FILENO,
                             .output = STDOUT_FILENO,
                             .orphan_signal = SIGHUP});
  while (!try_wait_for(child)) {
    if (const int number = sigwaitinfo(&awaited, nullptr); number == SIGTERM || number == SIGINT)
      kill(child, number);
  }
  kill_descendants();
  return 0;
}

}  // namespace
}  // namespace fitmill::cli

int main(int argc, char** argv) {
  return fitmill::cli::guard([&] { return fitmill::cli::run({argv + 1, argv + argc}); });
}

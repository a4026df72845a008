#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace fitmill {

using Environment = std::map<std::string, std::string>;

Environment own_environment();

/// What another process of this user was started with. Empty if that cannot be read.
Environment environment_of(pid_t process);

/// How to start a child. It gets a process group of its own, default signal handling, and no
/// descriptors but the three standard ones.
struct Command {
  /// The first is the program's path. No shell sees them.
  std::vector<std::string> arguments;
  Environment environment = own_environment();
  /// Empty for the caller's.
  std::filesystem::path folder;
  /// Descriptors of the caller's, or -1 for /dev/null. Standard error goes to `output` too.
  int input = -1;
  int output = -1;
  /// Descriptors of namespaces to join, in order.
  std::vector<int> namespaces;
  /// What the child gets if the calling thread ends first, or 0.
  int orphan_signal = 0;
};

/// Returns once the program is running, and throws if it cannot be run.
pid_t spawn(const Command& command);

/// Runs `body` in the child in place of a program. If it throws, the child prints the message and
/// exits with 1. If the caller has several threads, `body` may only make system calls.
pid_t spawn(const Command& command, const std::function<void()>& body);

/// How a child ended.
class Exit {
 public:
  /// From waitpid(2)'s status.
  explicit Exit(int status) : status_(status) {}

  /// As shells give it: 128 plus the number, for a signal.
  [[nodiscard]] int code() const;

  /// Such as "exited with status 3" or "was killed by SIGSEGV".
  [[nodiscard]] std::string describe() const;

 private:
  int status_;
};

Exit wait_for(pid_t child);

/// The child's end, if it has come.
std::optional<Exit> try_wait_for(pid_t child);

/// Runs a command to its end, and gives its output too.
std::pair<Exit, std::string> run_to_end(Command command);

/// The absolute path of an executable file: `name` itself if it has a slash, or else the first in
/// the folders of `search_path`, which are written as in PATH. Links are left as they are.
std::optional<std::filesystem::path> find_program(const std::string& name,
                                                  const std::string& search_path);

/// One of Fitmill's own programs or modules: beside the program or library that runs this, or else
/// where they were built or installed.
std::filesystem::path own_program(const std::string& name);

}  // namespace fitmill

#include "fitmill/base/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>

#include "fitmill/base/descriptor.h"
#include "fitmill/base/text.h"

// From the folder of the program or library that runs this. cmake/program_dir.cc overrides it.
extern "C" [[gnu::weak]] const char* fitmill_program_dir() { return FITMILL_PROGRAM_DIR; }

namespace fitmill {
namespace {

namespace fs = std::filesystem;

// Where the child writes its errno if it fails to start.
constexpr int kReport = 3;

void add_variable(std::string_view entry, Environment& environment) {
  if (const size_t equals = entry.find('='); equals != std::string_view::npos)
    environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
}

std::vector<std::string> entries_of(const Environment& environment) {
  std::vector<std::string> entries;
  entries.reserve(environment.size());
  for (const auto& [name, value] : environment)
    entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

[[noreturn]] void give_up(int report) {
  const int code = errno;
  _exit(write(report, &code, sizeof(code)) < 0 ? 126 : 127);
}

// Makes system calls only, as another thread may have held a lock at the fork.
void become(const Command& command, pid_t parent, int report) {
  setpgid(0, 0);
  for (int number = 1; number < NSIG; ++number) (void)signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  const int nothing = open("/dev/null", O_RDWR);
  for (const int space : command.namespaces) {
    if (setns(space, 0) != 0) give_up(report);
  }
  if (!command.folder.empty() && chdir(command.folder.c_str()) != 0) give_up(report);
  // After setns, which clears it.
  prctl(PR_SET_PDEATHSIG, command.orphan_signal);
  if (command.orphan_signal != 0 && getppid() != parent) _exit(1);

  // By way of higher numbers, since a source may have a number that another is about to take.
  const int output = command.output < 0 ? nothing : command.output;
  std::array sources{command.input < 0 ? nothing : command.input, output, output, report};
  for (int& source : sources) source = fcntl(source, F_DUPFD, kReport + 1);
  for (int target = 0; target <= kReport; ++target) {
    if (dup3(sources[target], target, target == kReport ? O_CLOEXEC : 0) < 0) give_up(report);
  }
  closefrom(kReport + 1);
}

template <class Child>
pid_t start(const Command& command, const std::string& name, const Child& child) {
  Pipe report;
  const pid_t parent = getpid();
  const pid_t pid = checked(fork(), "run", name);
  if (pid == 0) {
    become(command, parent, report.writer.number());
    child();
  }
  report.writer = {};
  int code = 0;
  if (TEMP_FAILURE_RETRY(read(report.reader.number(), &code, sizeof(code))) <= 0) return pid;
  waitpid(pid, nullptr, 0);
  errno = code;
  throw Error::from_errno("run", name);
}

bool is_program(const fs::path& path) {
  std::error_code absent;
  return fs::is_regular_file(path, absent) && access(path.c_str(), X_OK) == 0;
}

}  // namespace

Environment own_environment() {
  Environment environment;
  for (char* const* entry = environ; *entry != nullptr; ++entry) add_variable(*entry, environment);
  return environment;
}

Environment environment_of(pid_t process) {
  Environment environment;
  std::ifstream entries(fmt::format("/proc/{}/environ", process));
  for (std::string entry; std::getline(entries, entry, '\0');) add_variable(entry, environment);
  return environment;
}

pid_t spawn(const Command& command) {
  const std::vector<std::string> entries = entries_of(command.environment);
  const std::vector<char*> variables = pointers_to(entries);
  const std::vector<char*> arguments = pointers_to(command.arguments);
  return start(command, command.arguments.at(0), [&] {
    execve(arguments[0], arguments.data(), variables.data());
    give_up(kReport);
  });
}

pid_t spawn(const Command& command, const std::function<void()>& body) {
  const std::vector<std::string> entries = entries_of(command.environment);
  std::vector<char*> variables = pointers_to(entries);
  return start(command, "a helper process", [&] {
    close(kReport);
    environ = variables.data();
    try {
      body();
    } catch (const std::exception& error) {
      write_all(STDERR_FILENO, fmt::format("{}\n", error.what()));
      _exit(1);
    }
    _exit(0);
  });
}

int Exit::code() const {
  return WIFEXITED(status_) ? WEXITSTATUS(status_) : 128 + WTERMSIG(status_);
}

std::string Exit::describe() const {
  if (WIFEXITED(status_)) return fmt::format("exited with status {}", code());
  const char* const name = sigabbrev_np(WTERMSIG(status_));
  return name == nullptr ? fmt::format("was killed by signal {}", WTERMSIG(status_))
                         : fmt::format("was killed by SIG{}", name);
}

Exit wait_for(pid_t child) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return Exit(status);
}

std::optional<Exit> try_wait_for(pid_t child) {
  int status = 0;
  if (waitpid(child, &status, WNOHANG) == 0) return std::nullopt;
  return Exit(status);
}

std::pair<Exit, std::string> run_to_end(Command command) {
  const Descriptor output = Descriptor::in_memory("");
  command.output = output.number();
  const Exit exit = wait_for(spawn(command));
  std::ifstream text(output.path());
  return {exit, std::string(std::istreambuf_iterator(text), {})};
}

std::optional<fs::path> find_program(const std::string& name, const std::string& search_path) {
  const bool is_path = name.contains('/');
  for (const fs::path folder : split(is_path ? "." : search_path, ':')) {
    if (is_program(folder / name)) return fs::absolute(folder / name).lexically_normal();
  }
  return std::nullopt;
}

fs::path own_program(const std::string& name) {
  static const fs::path kFolder = [] {
    Dl_info symbol;
    link_map* object = nullptr;
    dladdr1(&kReport, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
    // The main program is the one object that has no name.
    return fs::weakly_canonical(*object->l_name == 0 ? "/proc/self/exe" : object->l_name)
        .parent_path();
  }();
  if (fs::is_regular_file(kFolder / name)) return kFolder / name;
  return (kFolder / fitmill_program_dir() / name).lexically_normal();
}

}  // namespace fitmill

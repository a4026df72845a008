// The `fitmill` program. It links no heavy library: it answers --help itself, and hands each
// command to the program beside it that has what the command needs.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/commands.h"
#include "cli/guard.h"
#include "fitmill/base/error.h"
#include "fitmill/base/process.h"
#include "fitmill/base/text.h"

namespace fitmill::cli {
namespace {

std::string usage() {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(kCommands.size());
  for (const Command& command : kCommands) rows.push_back({command.name, command.summary});
  return fmt::format(
      "Fitmill trains, evaluates and applies click-through and tabular models, and runs "
      "training jobs.\n\n"
      "Usage: fitmill COMMAND [ARGS]\n\n{}\n\nRun `fitmill COMMAND --help` for a command's "
      "arguments.",
      align_columns(rows));
}

int launch(std::span<char*> arguments) {
  if (arguments.size() < 2) throw Error("no command was given\n\n{}", usage());
  const std::string command = arguments[1];
  if (command == "--help" || command == "-h" || command == "help") {
    fmt::println("{}", usage());
    return 0;
  }
  if (command == "--version") {
    fmt::println("fitmill {}", FITMILL_VERSION);
    return 0;
  }
  std::vector<std::string> names(kCommands.size());
  std::ranges::transform(kCommands, names.begin(), &Command::name);
  check_command(command, names, "fitmill");
  const auto program = own_program(std::ranges::find(kCommands, command, &Command::name)->program);
  execv(program.c_str(), arguments.data());
  throw Error::from_errno("run", program).as_failure();
}

}  // namespace
}  // namespace fitmill::cli

int main(int argc, char** argv) {
  return fitmill::cli::guard([&] { return fitmill::cli::launch(std::span(argv, argc)); });
}

#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "fitmill/base/error.h"
#include "fitmill/base/text.h"

namespace fitmill::cli {

/// Each use takes one value, so that it does not swallow the positional arguments after it.
inline CLI::Option* add_repeatable(CLI::App& app, const std::string& flag, const char* type,
                                   std::vector<std::string>& values, const std::string& help) {
  return app.add_option(flag, values, help)->allow_extra_args(false)->type_name(type);
}

/// For such a flag whose last use alone counts, so that the help does not show it as a list.
inline void show_as_single(CLI::Option* option) { option->expected(1)->take_all(); }

inline void add_json_flag(CLI::App& app, bool& json) {
  app.add_flag("--json", json, "Print the result as JSON");
}

/// Suggests the nearest, if the word after `parent` is none of its commands.
inline void check_subcommand(const CLI::App& parent, std::span<char*> words) {
  if (words.size() <= 2 || words[2][0] == '-') return;
  std::vector<std::string> names;
  for (const CLI::App* const command : parent.get_subcommands({}))
    names.push_back(command->get_name());
  check_command(words[2], names, ("fitmill " + parent.get_name()).c_str());
}

/// Runs the callback of the command that the arguments name, or prints the help that they ask for.
inline void parse_and_run(CLI::App& app, int argc, char** argv) try {
  app.parse(argc, argv);
} catch (const CLI::Success& help) {
  app.exit(help);
} catch (const CLI::ParseError& error) {
  throw Error("{}", printable(error.what())).with_hint("add --help to see the arguments");
}

}  // namespace fitmill::cli

#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"

namespace fitmill::cli {

/// Each use takes one value, so that it does not swallow the positional arguments after it.
inline CLI::Option* add_repeatable(CLI::App& app, const std::string& flag, const char* type,
                                   std::vector<std::string>& values, const std::string& help) {
  return app.add_option(flag, values, help)->allow_extra_args(false)->type_name(type);
}

inline void add_json_flag(CLI::App& app, bool& json) {
  app.add_flag("--json", json, "Print the result as JSON");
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

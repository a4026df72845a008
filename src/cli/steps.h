#pragma once

#include <span>

namespace fitmill::cli {

/// `fitmill step` and its commands. Takes the program's arguments, and gives its exit status.
int run_step_command(std::span<char*> words);

}  // namespace fitmill::cli

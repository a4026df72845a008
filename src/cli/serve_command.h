#pragma once

#include "cli/parsing.h"

namespace fitmill::cli {

/// Adds the flags and the action of `fitmill serve`.
void add_serve(CLI::App& app);

}  // namespace fitmill::cli

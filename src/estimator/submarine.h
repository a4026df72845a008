#pragma once

#include "fitmill/estimator/config.h"

namespace fitmill {

/// Whether a config file is one of Apache Submarine's parameter files.
bool is_submarine_file(std::string_view text);

/// Applies such a file, over Submarine's own defaults. docs/porting.md has the rules.
void load_submarine_file(const std::filesystem::path& path, std::string_view text,
                         RunConfig& config);

}  // namespace fitmill

#pragma once

#include <string>
#include <vector>

#include "fitmill/base/process.h"

namespace fitmill::jobs {

/// The words of mpirun's options. Quotes keep spaces in a word, and nothing is expanded. Throws if
/// a quote is left open.
std::vector<std::string> words_of(const std::string& options);

/// The variables that the options set, as `-x NAME=VALUE`.
Environment exported_variables(const std::string& options);

/// The options with `-x NAME` for each `-x NAME=VALUE` of these names.
std::string without_values(const std::string& options, const Environment& variables);

}  // namespace fitmill::jobs

#pragma once

#include <string>
#include <string_view>

namespace fitmill::jobs {

/// A name for a job or an endpoint: what a name can hold of `base`, and a random ending.
std::string unique_name(std::string_view base);

}  // namespace fitmill::jobs

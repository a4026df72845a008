#pragma once

#include <functional>

namespace fitmill::cli {

inline constexpr int kFailure = 1;
inline constexpr int kBadCall = 2;

/// Runs a program's body, and turns whatever it throws into a message and an exit status.
int guard(const std::function<int()>& body) noexcept;

}  // namespace fitmill::cli

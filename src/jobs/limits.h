#pragma once

#include <cstddef>
#include <cstdint>

namespace fitmill::jobs {

inline constexpr int64_t kMostProcesses = 512;
inline constexpr size_t kMostChannels = 100;
inline constexpr size_t kMostMetrics = 100;
inline constexpr size_t kLongestName = 63;

/// Linux takes no longer argument or variable.
inline constexpr size_t kLongestArgument = (size_t{128} << 10) - 1;

/// As JSON. They all go in one variable.
inline constexpr size_t kLargestHyperparameters = 100'000;
inline constexpr size_t kDeepestHyperparameter = 16;

inline constexpr uint64_t kLargestSnapshot = uint64_t{2} << 30;
inline constexpr size_t kMostSnapshotFiles = 100'000;

}  // namespace fitmill::jobs

#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "fitmill/base/memory.h"
#include "serve/version.h"

namespace fitmill::serve {

/// What a server has done, for Prometheus. Thread-safe.
class Statistics {
 public:
  explicit Statistics(size_t threads) : shards_(threads) {}

  /// Threads of different numbers do not wait for each other.
  void record(size_t thread, const Exchange& exchange);

  /// In Prometheus's text format. `version` may be null.
  [[nodiscard]] std::string render(const Version* version) const;

  std::atomic<int64_t> connections = 0;

 private:
  static constexpr std::array kBounds{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                      0.025,  0.05,    0.1,    0.25,  1.0,    5.0,   30.0};

  struct alignas(kCacheLine) Shard {
    mutable std::mutex mutex;
    std::map<std::pair<Verb, int>, uint64_t> requests;
    std::array<uint64_t, kBounds.size() + 1> durations{};
    double seconds = 0;
  };

  std::vector<Shard> shards_;
};

}  // namespace fitmill::serve

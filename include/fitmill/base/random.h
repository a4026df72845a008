#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace fitmill {

/// SplitMix64's finaliser: every bit of the input affects every bit of the output.
constexpr uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

inline constexpr uint64_t kGoldenGamma = 0x9e3779b97f4a7c15;

/// A seed that is a pure function of `seed` and a path of numbers, such as (step, shard).
template <class... Numbers>
constexpr uint64_t derive_seed(uint64_t seed, Numbers... path) {
  ((seed = scramble(scramble(seed + kGoldenGamma) + static_cast<uint64_t>(path))), ...);
  return seed;
}

/// The first step of a path, which keeps the users of one seed apart.
enum class SeedUse : uint8_t {
  kHoldout,
  kSample,
  kOrder,
  kWeights,
  kTable,
  kNoise,
  kNegatives,
  kInput
};

/// SplitMix64. Unlike the standard distributions, it draws the same with every library.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t next() { return scramble(state_ += kGoldenGamma); }

  /// A number in [0, bound).
  uint64_t below(uint64_t bound) { return (static_cast<__uint128_t>(next()) * bound) >> 64; }

  template <class T>
  void shuffle(std::span<T> items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  uint64_t state_;
};

}  // namespace fitmill

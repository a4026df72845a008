#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "fitmill/base/error.h"
#include "fitmill/base/file.h"
#include "fitmill/base/range.h"

// A message between processes of one build: arrays, each after its size, on boundaries of 8 bytes.
namespace fitmill::distribute {

class Packer {
 public:
  template <class Items>
  Packer& add(const Items& items) {
    const std::string_view bytes = bytes_of(items);
    const std::array<uint64_t, 1> size{bytes.size()};
    bytes_.append(bytes_of(size))
        .append(bytes)
        .append(round_up(bytes.size(), 8) - bytes.size(), '\0');
    return *this;
  }

  template <class T>
  Packer& add_one(const T& value) {
    return add(std::span(&value, 1));
  }

  /// What another has packed.
  void append(std::string_view packed) { bytes_ += packed; }

  [[nodiscard]] bool is_empty() const { return bytes_.empty(); }
  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// Throws if the message does not hold what is asked for.
class Unpacker {
 public:
  /// `bytes` must outlive it, and start on a boundary of 8.
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool is_done() const { return rest_.empty(); }

  std::string_view text() {
    uint64_t size = 0;
    check(rest_.size() >= sizeof(size));
    std::memcpy(&size, rest_.data(), sizeof(size));
    rest_.remove_prefix(sizeof(size));
    check(size <= rest_.size() && round_up(size, 8) <= rest_.size());
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(round_up(size, 8));
    return bytes;
  }

  template <class T>
  std::span<const T> items() {
    const std::string_view bytes = text();
    check(bytes.size() % sizeof(T) == 0);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  template <class T>
  std::span<const T> items(size_t count) {
    const std::span<const T> found = items<T>();
    check(found.size() == count);
    return found;
  }

  template <class T>
  T one() {
    return items<T>(1)[0];
  }

  template <class T>
  void copy_to(std::span<T> target) {
    std::ranges::copy(items<T>(target.size()), target.begin());
  }

 private:
  static void check(bool is_sound) {
    if (!is_sound) {
      throw Error("another process has sent a message that makes no sense")
          .with_hint("run the same build of Fitmill, and of any plug-in, on every machine")
          .as_failure();
    }
  }

  std::string_view rest_;
};

}  // namespace fitmill::distribute

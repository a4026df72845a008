#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "fitmill/base/error.h"

namespace fitmill {

/// The result of a system call. Throws `Error::from_errno` if it is negative.
template <class Result>
Result checked(Result result, std::string_view action, const std::string& path) {
  if (result < 0) throw Error::from_errno(action, path);
  return result;
}

/// Owns a file descriptor, or none. All are closed on exec.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}

  /// `flags` are open(2)'s.
  Descriptor(const std::filesystem::path& path, int flags);

  /// A file that is on no disk, to be read from its start.
  static Descriptor in_memory(std::string_view contents);

  ~Descriptor() {
    if (is_open()) close(number_);
  }
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ >= 0; }

  /// A name for the file in this process, which holds even if its own is hidden or removed.
  [[nodiscard]] std::filesystem::path path() const;

 private:
  int number_ = -1;
};

struct Pipe {
  Pipe();

  Descriptor reader;
  Descriptor writer;
};

/// Tells whether it could.
bool write_all(int descriptor, std::string_view bytes);

}  // namespace fitmill

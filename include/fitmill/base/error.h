#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <utility>

namespace fitmill {

/// A place in one of the user's files. Line 0 means the file as a whole.
struct Location {
  std::string path;
  uint64_t line = 0;
};

/// The one exception type. It blames the call or its input unless marked `as_failure`.
class Error : public std::exception {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : text_(fmt::format(format, std::forward<Args>(args)...)) {}

  template <class... Args>
  Error(const Location& where, fmt::format_string<Args...> format, Args&&... args)
      : text_(prefix(where) + fmt::format(format, std::forward<Args>(args)...)) {}

  /// Describes `errno` after a failed `action` on `path`, as in "cannot open".
  static Error from_errno(std::string_view action, const std::string& path);

  /// Adds a line that tells the user what to do.
  template <class... Args>
  [[nodiscard]] Error with_hint(fmt::format_string<Args...> format, Args&&... args) && {
    text_ += "\n  hint: " + fmt::format(format, std::forward<Args>(args)...);
    return std::move(*this);
  }

  /// Marks a fault of the run or the machine, which a corrected call would not cure.
  [[nodiscard]] Error as_failure() && {
    is_failure_ = true;
    return std::move(*this);
  }

  /// The same error, placed in a file.
  [[nodiscard]] Error at(const Location& where) const;

  [[nodiscard]] bool is_failure() const { return is_failure_; }
  [[nodiscard]] const char* what() const noexcept override { return text_.c_str(); }

 private:
  static std::string prefix(const Location& where);

  std::string text_;
  bool is_failure_ = false;
};

}  // namespace fitmill

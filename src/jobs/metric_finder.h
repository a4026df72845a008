#pragma once

#include <re2/re2.h>

#include <map>
#include <string>
#include <string_view>

namespace fitmill::jobs {

/// Progress bars end their lines with a carriage return.
inline constexpr std::string_view kLineEnds = "\r\n";

/// Finds the values of metrics in a job's output, in time that is linear in its length.
class MetricFinder {
 public:
  /// Throws unless each is a regular expression with a group.
  explicit MetricFinder(const std::map<std::string, std::string>& patterns);

  /// Puts in `latest` the last number that each matches. No match spans lines. Tells whether any
  /// did.
  bool scan(std::string_view lines, std::map<std::string, double>& latest) const;

 private:
  struct Pattern {
    explicit Pattern(const std::string& text)
        : in_line(text, RE2::Quiet), in_block("(?m)" + text, RE2::Quiet) {}

    RE2 in_line;
    /// Rules out many lines in one pass.
    RE2 in_block;
  };

  std::map<std::string, Pattern> patterns_;
};

}  // namespace fitmill::jobs

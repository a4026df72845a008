#include "jobs/metric_finder.h"

#include <algorithm>
#include <array>
#include <optional>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"

namespace fitmill::jobs {
namespace {

// A group such as (\S+) also takes in what is round a number, as in `1.5,` and `tensor(0.9)`.
std::optional<double> number_in(std::string_view group) {
  static const RE2 kWrapped(
      R"((?:\w+\()?([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)[,;.%)]*(?:\x1b\[[\d;]*m)?)");
  absl::string_view number = trim(group);
  RE2::FullMatch(number, kWrapped, &number);
  return parse<double>(number);
}

std::optional<double> last_in_line(const RE2& pattern, std::string_view line) {
  std::optional<double> last;
  std::array<absl::string_view, 2> groups;
  for (size_t at = 0; at < line.size() && pattern.Match(line, at, line.size(), RE2::UNANCHORED,
                                                        groups.data(), groups.size());) {
    if (const auto number = number_in(groups[1])) last = number;
    at = std::max<size_t>(at + 1, groups[0].data() + groups[0].size() - line.data());
  }
  return last;
}

}  // namespace

MetricFinder::MetricFinder(const std::map<std::string, std::string>& patterns) {
  for (const auto& [name, text] : patterns) {
    const RE2& pattern = patterns_.try_emplace(name, text).first->second.in_line;
    if (!pattern.ok()) {
      throw Error("metric {}: not a regular expression: {}", quote(name),
                  printable(pattern.error()))
          .with_hint("the syntax is RE2's, which has no look-around or back-references");
    }
    if (pattern.NumberOfCapturingGroups() == 0) {
      throw Error("metric {}: {} has no group", quote(name), quote(text))
          .with_hint(R"(put brackets round the value, as in 'loss=(\S+)')");
    }
  }
}

// From the end, since only the last value counts.
bool MetricFinder::scan(std::string_view lines, std::map<std::string, double>& latest) const {
  bool has_found = false;
  for (const auto& [name, pattern] : patterns_) {
    // To RE2, a carriage return ends no line.
    if (!lines.contains('\r') && !RE2::PartialMatch(lines, pattern.in_block)) continue;
    for (std::string_view rest = lines; !rest.empty();) {
      const size_t start = rest.find_last_of(kLineEnds) + 1;
      if (const auto value = last_in_line(pattern.in_line, rest.substr(start))) {
        latest[name] = *value;
        has_found = true;
        break;
      }
      rest = rest.substr(0, std::max<size_t>(start, 1) - 1);
    }
  }
  return has_found;
}

}  // namespace fitmill::jobs

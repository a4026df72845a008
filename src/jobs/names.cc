#include "fitmill/jobs/names.h"

#include <re2/re2.h>

#include "jobs/limits.h"
#include "jobs/planning.h"

namespace fitmill::jobs {

std::string unique_name(std::string_view base) {
  static const RE2 kOtherCharacters("[^A-Za-z0-9]+", RE2::Latin1);
  const std::string ending = new_id().substr(0, 10);
  std::string name(base);
  RE2::GlobalReplace(&name, kOtherCharacters, "-");
  name = name.substr(name.starts_with('-') ? 1 : 0, kLongestName - ending.size() - 1);
  if (name.ends_with('-')) name.pop_back();
  return (name.empty() ? "job" : name) + "-" + ending;
}

}  // namespace fitmill::jobs

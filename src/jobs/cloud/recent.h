#pragma once

#include <optional>

#include "fitmill/base/progress.h"

namespace fitmill::jobs {

/// A credential that is slow to get and that expires, though never this soon after it is given.
template <class Value>
class Recent {
 public:
  Value get(const auto& fetch) {
    if (!value_ || age_.seconds() > kSecondsKept) {
      value_ = fetch();
      age_ = {};
    }
    return *value_;
  }

 private:
  static constexpr double kSecondsKept = 60;

  std::optional<Value> value_;
  Stopwatch age_;
};

}  // namespace fitmill::jobs

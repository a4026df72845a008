#pragma once

#include <optional>
#include <string>

#include "fitmill/base/progress.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {

/// A reason from outside for a job to end.
struct Interruption {
  State verdict = State::kStopped;
  std::string reason;
};

/// Watches for a request to stop, the time limit, and signals, which it takes over.
class Interruptions {
 public:
  explicit Interruptions(const Plan& plan);

  /// Readable when a signal has come, or a child has ended.
  [[nodiscard]] int descriptor() const { return signals_.number(); }

  /// Looks again, and gives the first interruption that there has been.
  const std::optional<Interruption>& check();

  /// What is left of the shortest grace that any of them gave. Infinite until there is one.
  [[nodiscard]] double seconds_left() const { return deadline_ - clock_.seconds(); }

 private:
  void note(State verdict, std::string reason, double grace);

  const Plan& plan_;
  Descriptor signals_;
  Stopwatch clock_;
  double next_look_ = 0;
  double deadline_ = std::numeric_limits<double>::infinity();
  std::optional<Interruption> first_;
};

}  // namespace fitmill::jobs

#pragma once

#include <optional>
#include <string>

#include "fitmill/base/progress.h"
#include "jobs/agent/board.h"

namespace fitmill::jobs {

/// For processes that have nothing left to save: servers, strays, and the peers of one that failed,
/// which are most likely waiting for it.
inline constexpr double kShortGrace = 5;

/// A reason from outside for a job to end.
struct Interruption {
  State verdict = State::kStopped;
  std::string reason;
};

/// Watches for a request to stop, the time limit, and signals, which it takes over.
class Interruptions {
 public:
  /// With a `board`, which must outlive it, it also watches for other hosts that end badly.
  explicit Interruptions(const Plan& plan, Board* board = nullptr);

  /// Readable when a signal has come, or a child has ended.
  [[nodiscard]] int descriptor() const { return signals_.number(); }

  /// Looks again, and gives the first interruption that there has been.
  const std::optional<Interruption>& check();

  /// What is left of the shortest grace that any of them gave. Infinite until there is one.
  [[nodiscard]] double seconds_left() const { return deadline_ - clock_.seconds(); }

  /// Of the time limit, with what the agents of earlier attempts have spent.
  [[nodiscard]] double seconds_spent() const { return spent_before_ + clock_.seconds(); }
  void add_spent(double seconds) { spent_before_ += seconds; }

  /// Looks again, and tells whether other hosts have had all the time that they could need to end.
  bool is_overdue(double extra_seconds = 0);

 private:
  void look_at_other_hosts(Board& board);
  void note(State verdict, std::string reason, double grace);

  const Plan& plan_;
  Board* board_;
  Descriptor signals_;
  Stopwatch clock_;
  double spent_before_ = 0;
  double next_look_ = 0;
  double deadline_ = std::numeric_limits<double>::infinity();
  std::optional<Interruption> first_;
};

}  // namespace fitmill::jobs

#pragma once

#include "jobs/agent/mpi.h"

namespace fitmill::jobs {

/// The other machines of a job, as one attempt on this one sees them. What waits gives false or
/// nothing if the job is interrupted.
class Peers {
 public:
  /// All of these must outlive it.
  Peers(const Plan& plan, Board& board, Supervisor& supervisor, Reporter& reporter,
        Interruptions& interruptions);

  /// Waits until all have come.
  bool arrive();
  [[nodiscard]] std::vector<std::string> addresses() const;

  /// Waits until all have staged their inputs.
  std::vector<Post> exchange_posts();

  /// For ranks that Slurm has made room for.
  std::vector<MpiSeats::Seat> take_seats(size_t ranks);

  [[nodiscard]] bool is_first_host_done() const { return board_.find(Board::kDone, 0).has_value(); }

  /// Says how this host's workers have ended, unless it has already.
  void announce(Outcome outcome);
  /// The same, and then waits for the others to say so.
  void await_all_workers(Outcome outcome);

 private:
  bool await_all(const char* kind, size_t count);
  [[nodiscard]] nlohmann::json notice(const char* kind, size_t number) const;

  const Plan& plan_;
  Station station_;
  size_t hosts_;
  Board& board_;
  Supervisor& supervisor_;
  Reporter& reporter_;
  Interruptions& interruptions_;
};

}  // namespace fitmill::jobs

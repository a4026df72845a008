#include "jobs/agent/interruptions.h"

#include <sys/signalfd.h>

#include <csignal>
#include <cstring>

namespace fitmill::jobs {
namespace {

constexpr double kSecondsBetweenLooks = 0.02;

}  // namespace

Interruptions::Interruptions(const Plan& plan, Board* board) : plan_(plan), board_(board) {
  sigset_t taken;
  sigemptyset(&taken);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGTERM}) sigaddset(&taken, number);
  sigprocmask(SIG_BLOCK, &taken, nullptr);
  signals_ =
      Descriptor(checked(signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC), "watch", "signals"));
}

const std::optional<Interruption>& Interruptions::check() {
  const JobSpec& spec = plan_.spec;
  for (signalfd_siginfo info{}; read(signals_.number(), &info, sizeof(info)) > 0;) {
    if (info.ssi_signo == SIGHUP) {
      note(State::kFailed, "its agent's guard was killed", 0);
    } else if (info.ssi_signo != SIGCHLD) {
      note(State::kFailed, fmt::format("its agent was sent SIG{}", sigabbrev_np(info.ssi_signo)),
           spec.grace);
    }
  }
  if (clock_.seconds() < next_look_) return first_;
  next_look_ = clock_.seconds() + kSecondsBetweenLooks;
  if (const auto grace = JobFolder(plan_).requested_stop()) {
    note(State::kStopped, "it was told to stop", *grace);
  }
  if (!first_ && spec.time_limit > 0 && seconds_spent() >= spec.time_limit)
    note(State::kStopped, fmt::format("it reached its time limit of {} s", spec.time_limit),
         spec.grace);
  if (board_ != nullptr) look_at_other_hosts(*board_);
  return first_;
}

// Its own notice counts too, so that a host which has failed does not wait for ever.
void Interruptions::look_at_other_hosts(Board& board) {
  for (int64_t host = 0; host < plan_.spec.instances; ++host) {
    const auto notice = board.find(Board::kDone, host);
    if (!notice || notice->at("outcome") == Outcome::kSucceeded) continue;
    const Ending ending = *notice;
    const double grace = plan_.spec.grace;
    note(ending.status.state, ending.status.reason,
         ending.outcome == Outcome::kFailed ? std::min(grace, kShortGrace) : grace);
  }
}

bool Interruptions::is_overdue(double extra_seconds) {
  // A notice may take this long through NFS or an object store.
  constexpr double kLongestDelay = 40;
  return check() && seconds_left() < -kLongestDelay - extra_seconds;
}

void Interruptions::note(State verdict, std::string reason, double grace) {
  if (!first_) first_ = {verdict, std::move(reason)};
  deadline_ = std::min(deadline_, clock_.seconds() + grace);
}

}  // namespace fitmill::jobs

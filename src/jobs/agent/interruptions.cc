#include "jobs/agent/interruptions.h"

#include <sys/signalfd.h>

#include <csignal>
#include <cstring>

namespace fitmill::jobs {
namespace {

constexpr double kSecondsBetweenLooks = 0.02;

}  // namespace

Interruptions::Interruptions(const Plan& plan) : plan_(plan) {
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
  if (!first_ && spec.time_limit > 0 && clock_.seconds() >= spec.time_limit)
    note(State::kStopped, fmt::format("it reached its time limit of {} s", spec.time_limit),
         spec.grace);
  return first_;
}

void Interruptions::note(State verdict, std::string reason, double grace) {
  if (!first_) first_ = {verdict, std::move(reason)};
  deadline_ = std::min(deadline_, clock_.seconds() + grace);
}

}  // namespace fitmill::jobs

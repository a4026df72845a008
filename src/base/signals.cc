#include "fitmill/base/signals.h"

#include <atomic>
#include <mutex>
#include <utility>

#include "fitmill/base/error.h"
#include "fitmill/base/file.h"

namespace fitmill {
namespace {

// Programs such as timeout(1) send one signal twice.
constexpr int64_t kEchoNanoseconds = 500'000'000;

std::atomic<int> held_signal = 0;
std::atomic<int64_t> held_since = 0;
std::mutex holders_mutex;
int holders = 0;

constexpr int64_t kPollNanoseconds = 50'000'000;
thread_local InterruptPoll* thread_poll = nullptr;
thread_local int thread_holders = 0;

int64_t monotonic_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return nanoseconds(now);
}

void hold(int number);

void replace_handler(int number, void (*old)(int), void (*replacement)(int)) {
  struct sigaction action{};
  if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != old) return;
  action.sa_handler = replacement;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

void hold(int number) {
  const int64_t now = monotonic_nanoseconds();
  if (held_signal == 0) {
    held_since = now;
    held_signal = number;
  } else if (number == SIGINT && now - held_since > kEchoNanoseconds) {
    replace_handler(number, hold, SIG_DFL);
    (void)raise(number);
  }
}

}  // namespace

DeferredSignals::DeferredSignals() {
  ++thread_holders;
  const std::scoped_lock lock(holders_mutex);
  if (holders++ > 0) return;
  for (const int number : {SIGINT, SIGTERM}) replace_handler(number, SIG_DFL, hold);
}

DeferredSignals::~DeferredSignals() {
  --thread_holders;
  const std::scoped_lock lock(holders_mutex);
  if (--holders > 0) return;
  for (const int number : {SIGINT, SIGTERM}) replace_handler(number, hold, SIG_DFL);
  if (const int number = held_signal.exchange(0); number != 0) (void)raise(number);
}

int DeferredSignals::pending() {
  return thread_poll != nullptr && thread_poll->is_interrupted() ? SIGINT : held_signal.load();
}

InterruptPoll::InterruptPoll(std::function<bool()> was_pressed)
    : was_pressed_(std::move(was_pressed)), outer_(std::exchange(thread_poll, this)) {}

InterruptPoll::~InterruptPoll() { thread_poll = outer_; }

bool InterruptPoll::is_interrupted() {
  if (const int64_t now = monotonic_nanoseconds(); !is_interrupted_ && now >= next_question_) {
    // A short call never asks.
    is_interrupted_ = next_question_ != 0 && was_pressed_();
    next_question_ = now + kPollNanoseconds;
  }
  return is_interrupted_;
}

void throw_if_interrupted() {
  if (thread_poll != nullptr && thread_holders == 0 && thread_poll->is_interrupted())
    throw Error("interrupted").as_failure();
}

}  // namespace fitmill

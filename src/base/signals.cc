#include "fitmill/base/signals.h"

#include <atomic>
#include <mutex>

#include "fitmill/base/file.h"

namespace fitmill {
namespace {

// Programs such as timeout(1) send one signal twice.
constexpr int64_t kEchoNanoseconds = 500'000'000;

std::atomic<int> held_signal = 0;
std::atomic<int64_t> held_since = 0;
std::mutex holders_mutex;
int holders = 0;

void hold(int number);

void replace_handler(int number, void (*old)(int), void (*replacement)(int)) {
  struct sigaction action{};
  if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != old) return;
  action.sa_handler = replacement;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

void hold(int number) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (held_signal == 0) {
    held_since = nanoseconds(now);
    held_signal = number;
  } else if (number == SIGINT && nanoseconds(now) - held_since > kEchoNanoseconds) {
    replace_handler(number, hold, SIG_DFL);
    (void)raise(number);
  }
}

}  // namespace

DeferredSignals::DeferredSignals() {
  const std::scoped_lock lock(holders_mutex);
  if (holders++ > 0) return;
  for (const int number : {SIGINT, SIGTERM}) replace_handler(number, SIG_DFL, hold);
}

DeferredSignals::~DeferredSignals() {
  const std::scoped_lock lock(holders_mutex);
  if (--holders > 0) return;
  for (const int number : {SIGINT, SIGTERM}) replace_handler(number, hold, SIG_DFL);
  if (const int number = held_signal.exchange(0); number != 0) (void)raise(number);
}

int DeferredSignals::pending() { return held_signal; }

}  // namespace fitmill

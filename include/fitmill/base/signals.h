#pragma once

#include <csignal>
#include <cstdint>
#include <functional>

namespace fitmill {

/// While any of these lives, a SIGINT or SIGTERM that would end the process is held back, and the
/// last to go lets it act. A second Ctrl-C acts at once. A program's own handlers are left alone.
class DeferredSignals {
 public:
  DeferredSignals();
  ~DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;

  /// The signal that is being held back, or 0. An interrupted InterruptPoll counts as SIGINT.
  static int pending();
};

/// For a program that handles Ctrl-C itself, as Python does. While this lives, long calls on its
/// thread ask `was_pressed` up to 20 times a second, and throw once it says so.
class InterruptPoll {
 public:
  explicit InterruptPoll(std::function<bool()> was_pressed);
  ~InterruptPoll();
  InterruptPoll(const InterruptPoll&) = delete;
  InterruptPoll& operator=(const InterruptPoll&) = delete;

  [[nodiscard]] bool is_interrupted();

 private:
  std::function<bool()> was_pressed_;
  InterruptPoll* outer_;
  int64_t next_question_ = 0;
  bool is_interrupted_ = false;
};

/// Asks this thread's InterruptPoll, unless the thread has signals deferred.
void throw_if_interrupted();

}  // namespace fitmill

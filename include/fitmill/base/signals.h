#pragma once

#include <csignal>

namespace fitmill {

/// While any of these lives, a SIGINT or SIGTERM that would end the process is held back, and the
/// last to go lets it act. A second Ctrl-C acts at once. A program's own handlers are left alone.
class DeferredSignals {
 public:
  DeferredSignals();
  ~DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;

  /// The signal that is being held back, or 0.
  static int pending();
};

}  // namespace fitmill

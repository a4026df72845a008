#include "fitmill/base/log.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>

namespace fitmill::log {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

struct State {
  std::mutex mutex;
  Sink sink;
  std::string status;
};

State& state() {
  static State instance;
  return instance;
}

// A closed or full stderr must not stop a run, so the result goes unchecked.
void print(const std::string& text) { (void)std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

void redirect(Sink sink) {
  const std::scoped_lock lock(state().mutex);
  state().sink = std::move(sink);
}

void write(std::string_view message) {
  auto& [mutex, sink, status] = state();
  const std::scoped_lock lock(mutex);
  if (sink) {
    sink(message);
  } else {
    print(fmt::format("{}{}\n{}", status.empty() ? "" : kEraseLine, message, status));
  }
}

bool is_terminal() {
  const std::scoped_lock lock(state().mutex);
  return !state().sink && isatty(STDERR_FILENO) == 1;
}

void set_status(std::string text) {
  // A line that wraps cannot be erased.
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 &&
      text.size() >= size.ws_col) {
    text.resize(size.ws_col - 1);
  }
  const std::scoped_lock lock(state().mutex);
  print(fmt::format("{}{}", kEraseLine, text));
  state().status = std::move(text);
}

}  // namespace fitmill::log

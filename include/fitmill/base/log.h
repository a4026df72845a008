#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>

/// Messages for the person who runs Fitmill. They go to stderr. All of this is thread-safe.
namespace fitmill::log {

using Sink = std::function<void(std::string_view message)>;

/// Sends messages to `sink` instead, or to stderr again if it is empty.
void redirect(Sink sink);

void write(std::string_view message);

/// Whether messages reach a terminal, which can show a status line.
bool is_terminal();

/// Replaces the terminal's last line, which stays below later messages. Empty text removes it.
void set_status(std::string text);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write("warning: " + fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace fitmill::log

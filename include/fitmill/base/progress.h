#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace fitmill {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Shows how far a pass over rows has come: a bar on a terminal, else a line every ten seconds.
class Progress {
 public:
  /// `total_rows` is 0 if it is not known.
  Progress(std::string title, uint64_t total_rows);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Cheap enough to call on every step.
  void update(uint64_t rows_done, std::optional<double> loss = std::nullopt);

 private:
  std::string title_;
  uint64_t total_rows_;
  bool on_terminal_;
  double next_report_;
  Stopwatch clock_;
};

}  // namespace fitmill

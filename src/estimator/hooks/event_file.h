#pragma once

#include <optional>
#include <vector>

#include "fitmill/base/file.h"

namespace fitmill {

using Scalars = std::vector<std::pair<std::string, double>>;

/// A TensorBoard event file, made with its first scalars. Each write can be read at once.
/// A failure is reported once, and does not stop the run.
class EventFile {
 public:
  /// It supersedes whatever earlier files in `folder` say of the steps after `last_kept_step`.
  EventFile(std::filesystem::path folder, uint64_t last_kept_step)
      : folder_(std::move(folder)), first_step_(last_kept_step + 1) {}

  void write(uint64_t step, const Scalars& scalars);

 private:
  std::filesystem::path folder_;
  uint64_t first_step_;
  std::optional<File> file_;
  uint64_t size_ = 0;
  bool has_failed_ = false;
};

/// Deletes the files that EventFile has made anywhere below `folder`.
void remove_event_files(const std::filesystem::path& folder);

}  // namespace fitmill

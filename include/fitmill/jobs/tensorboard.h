#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "fitmill/jobs/job.h"

namespace fitmill::jobs {

struct TensorBoardOptions {
  /// By default, `tensorboard` beside the job's interpreter or on the PATH.
  std::string program;
  /// 0 for a free one.
  uint16_t port = 0;
};

/// Runs TensorBoard at 127.0.0.1 on a job's event files, and calls `on_ready` with its URL once it
/// answers. Goes on until the job ends, unless it had ended before, or until SIGINT or SIGTERM.
void run_tensorboard(const Job& job, const std::function<void(const std::string& url)>& on_ready,
                     const TensorBoardOptions& options = {});

}  // namespace fitmill::jobs

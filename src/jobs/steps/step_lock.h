#pragma once

#include <optional>
#include <string>
#include <thread>

#include "fitmill/base/file.h"

namespace fitmill::jobs {

/// Its name in a job dir: a file on a disk, and a folder of claims in an object store.
inline constexpr const char* kStepLockName = "_fitmill_lock";

/// Waits until no other process, on any machine, holds the lock of a job dir. If a holder is
/// killed, a disk's lock is free at once, and a store's after a minute.
class StepLock {
 public:
  explicit StepLock(const std::string& job_dir);
  ~StepLock();
  StepLock(const StepLock&) = delete;
  StepLock& operator=(const StepLock&) = delete;

 private:
  void claim_in_store(const std::string& folder);

  std::optional<File> file_;
  std::string claim_;
  std::jthread renewer_;
};

}  // namespace fitmill::jobs

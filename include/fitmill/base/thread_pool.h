#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "fitmill/base/memory.h"

namespace fitmill {

/// Runs short tasks in fork-join rounds that cost about a microsecond.
///
/// Each thread starts on its own run of task numbers, the same run in every round of that size, so
/// data stays in one core's cache. A thread that finishes early takes tasks from the others.
class ThreadPool {
 public:
  /// `thread` is below `size()`, and no two tasks run at once with the same one.
  using Task = std::function<void(size_t task, size_t thread)>;

  /// The caller of `run` counts as one thread. 0 means one for each available core.
  explicit ThreadPool(size_t threads = 0);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] size_t size() const { return queues_.size(); }

  /// Runs tasks [0, count) and waits for them. If some throw, rethrows the exception of the lowest,
  /// so that errors do not depend on timing. Not reentrant.
  void run(size_t count, const Task& task);

 private:
  /// The tasks still to be claimed: the next in the low half, the end in the high half.
  struct alignas(kCacheLine) Queue {
    std::atomic<uint64_t> tasks{0};
  };

  void serve(size_t thread);
  void drain(size_t thread);
  void execute(size_t task, size_t thread);
  void stop();

  std::vector<Queue> queues_;
  const Task* task_ = nullptr;
  alignas(kCacheLine) std::atomic<uint32_t> round_{0};
  std::atomic<bool> stopping_{false};
  alignas(kCacheLine) std::atomic<uint32_t> unfinished_{0};
  alignas(kCacheLine) std::atomic<size_t> first_failed_{SIZE_MAX};
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  bool spins_;
  std::vector<std::jthread> workers_;
};

}  // namespace fitmill

#include "fitmill/base/thread_pool.h"

#include <utility>

#include "fitmill/base/cores.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/range.h"
#include "fitmill/base/signals.h"

namespace fitmill {
namespace {

// Waking a sleeper takes longer than most waits within a training step.
constexpr double kSpinSeconds = 300e-6;

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

void wait_for_change(const std::atomic<uint32_t>& value, uint32_t old, bool spin) {
  for (const Stopwatch clock; spin && clock.seconds() < kSpinSeconds;) {
    for (int i = 0; i < 256; ++i) {
      if (value.load() != old) return;
      relax();
    }
    // On a busy machine, the thread that we wait for may need this core.
    std::this_thread::yield();
  }
  value.wait(old);
}

}  // namespace

ThreadPool::ThreadPool(size_t threads)
    : queues_(threads == 0 ? available_cores() : threads), spins_(size() <= available_cores()) {
  try {
    for (size_t thread = 1; thread < size(); ++thread) {
      workers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  ++round_;
  round_.notify_all();
}

void ThreadPool::run(size_t count, const Task& task) {
  task_ = &task;
  unfinished_ = count;
  for (size_t thread = 0; thread < size(); ++thread) {
    // Rounded up, so that a lone task falls to the caller.
    const uint64_t begin = divide_up(count * thread, size());
    const uint64_t end = divide_up(count * (thread + 1), size());
    queues_[thread].tasks = end << 32 | begin;
  }
  if (count > 1) {
    ++round_;
    round_.notify_all();
  }
  drain(0);
  while (const uint32_t left = unfinished_) wait_for_change(unfinished_, left, spins_);

  if (failure_) {
    first_failed_ = SIZE_MAX;
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

void ThreadPool::serve(size_t thread) {
  for (uint32_t seen = round_; !stopping_; seen = round_) {
    drain(thread);
    wait_for_change(round_, seen, spins_);
  }
}

// A round cannot end while a claimed task is unfinished. So a worker that wakes late either claims
// nothing or a task of the current round, and `task_` is valid for it.
void ThreadPool::drain(size_t thread) {
  uint32_t finished = 0;
  for (size_t i = 0; i < size(); ++i) {
    std::atomic<uint64_t>& queue = queues_[(thread + i) % size()].tasks;
    for (uint64_t tasks = queue; static_cast<uint32_t>(tasks) < tasks >> 32;) {
      if (!queue.compare_exchange_weak(tasks, tasks + 1)) continue;
      execute(static_cast<uint32_t>(tasks), thread);
      ++finished;
      tasks = queue;
    }
  }
  if (finished > 0 && unfinished_.fetch_sub(finished) == finished) unfinished_.notify_one();
}

void ThreadPool::execute(size_t task, size_t thread) {
  if (task > first_failed_) return;
  try {
    if (thread == 0) throw_if_interrupted();
    (*task_)(task, thread);
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    if (task < first_failed_) {
      first_failed_ = task;
      failure_ = std::current_exception();
    }
  }
}

}  // namespace fitmill

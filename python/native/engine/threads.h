#pragma once

#include <ATen/Parallel.h>
#include <dlfcn.h>

// The engine sets LibTorch to one thread, but a Python program's own tensors must keep theirs.
namespace fitmill::python {

/// Around a call that starts threads: gives LibTorch back its count afterwards.
class KeepThreadCount {
 public:
  KeepThreadCount() = default;
  ~KeepThreadCount() { at::set_num_threads(count_); }
  KeepThreadCount(const KeepThreadCount&) = delete;
  KeepThreadCount& operator=(const KeepThreadCount&) = delete;

 private:
  int count_ = at::get_num_threads();
};

/// Around a call that stays on this thread. It asks OpenMP, since LibTorch's own way takes far
/// longer than scoring a row.
class OneThread {
 public:
  OneThread() { set(1); }
  ~OneThread() { set(count_); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;

 private:
  static void set(int count) {
    static auto* const kSet =
        reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "omp_set_num_threads"));
    if (kSet != nullptr) kSet(count);
  }

  int count_ = at::get_num_threads();
};

}  // namespace fitmill::python

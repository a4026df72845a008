#pragma once
#include <mutex>

#include <ATen/core/Tensor.h>

#include <span>

#include "fitmill/kernels/matrix.h"

namespace fitmill {

/// An uninitialised float tensor from the calling thread's pool. A step frees and asks for the same
/// sizes over and over, so the memory is warm, and on huge pages.
at::Tensor scratch(at::IntArrayRef sizes);
at::Tensor zeroed_scratch(at::IntArrayRef sizes);

/// `matrix` if each of its rows is contiguous, or else a copy. Throws unless it is a float matrix.
at::Tensor with_dense_rows(const at::Tensor& matrix);

/// Views of a matrix whose rows are contiguous, for the kernels.
kernels::In in(const at::Tensor& matrix);
kernels::Out out(const at::Tensor& matrix);

/// The elements of a contiguous float tensor.
std::span<float> floats_of(const at::Tensor& tensor);

/// Sets up the calling thread for one shard's work. LibTorch uses no other threads from then on,
/// and while this lives denormal numbers, which are very slow, count as zero.
class ShardScope {
 public:
  ShardScope();
  ~ShardScope();
  ShardScope(const ShardScope&) = delete;
  ShardScope& operator=(const ShardScope&) = delete;

 private:
  unsigned int old_control_ = 0;
};

/// The state of LibTorch's global generator, which changes whenever it is drawn from.
at::Tensor generator_state();

/// While this lives, LibTorch's global generator draws from `seed`, and other scopes wait.
class GeneratorScope {
 public:
  explicit GeneratorScope(uint64_t seed);
  ~GeneratorScope();
  GeneratorScope(const GeneratorScope&) = delete;
  GeneratorScope& operator=(const GeneratorScope&) = delete;

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  at::Tensor old_state_;
};

}  // namespace fitmill

#include "fitmill/models/tensors.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/Parallel.h>

#include <algorithm>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include <array>
#include <bit>
#include <cstring>

#include "fitmill/base/error.h"
#include "fitmill/base/memory.h"
#include "models/device_operations.h"

namespace fitmill {
namespace {

// Keeps freed blocks by size, in powers of two. It lives until its last block is freed.
class BlockPool final : public c10::Allocator, public std::enable_shared_from_this<BlockPool> {
 public:
  c10::DataPtr allocate(size_t size) override {
    const int size_class = std::bit_width(std::max(size, kCacheLine) - 1);
    const std::scoped_lock lock(mutex_);
    auto& blocks = free_[size_class];
    if (blocks.empty()) blocks.push_back(arena_.allocate(size_t{1} << size_class));
    std::byte* const block = blocks.back();
    blocks.pop_back();
    return {block, new Loan{shared_from_this(), block, size_class}, take_back, c10::kCPU};
  }

  void copy_data(void* to, const void* from, size_t size) const override {
    std::memcpy(to, from, size);
  }

 private:
  struct Loan {
    std::shared_ptr<BlockPool> pool;
    std::byte* block;
    int size_class;
  };

  static void take_back(void* context) {
    const std::unique_ptr<Loan> loan(static_cast<Loan*>(context));
    const std::scoped_lock lock(loan->pool->mutex_);
    loan->pool->free_[loan->size_class].push_back(loan->block);
  }

  std::mutex mutex_;
  Arena arena_;
  std::array<std::vector<std::byte*>, 65> free_;
};

std::recursive_mutex& scope_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

template <class Action>
auto with_generator(const Action& action) {
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  const std::scoped_lock lock(generator.mutex());
  return action(generator);
}

}  // namespace

at::Tensor scratch(at::IntArrayRef sizes) {
  thread_local const auto pool = std::make_shared<BlockPool>();
  return at::detail::empty_generic(sizes, pool.get(), c10::DispatchKeySet(c10::DispatchKey::CPU),
                                   at::kFloat, std::nullopt);
}

at::Tensor zeroed_scratch(at::IntArrayRef sizes) {
  at::Tensor zeros = scratch(sizes);
  std::ranges::fill(floats_of(zeros), 0.0F);
  return zeros;
}

at::Tensor with_dense_rows(const at::Tensor& matrix) {
  const bool is_float = matrix.scalar_type() == at::kFloat;
  const bool has_fit_type = DeviceOperations::current() == nullptr
                                ? is_float && matrix.is_cpu()
                                : is_float || matrix.scalar_type() == at::kBFloat16;
  if (matrix.dim() != 2 || !has_fit_type) {
    throw Error("expected a float matrix, got a {} of {} dimensions", matrix.toString(),
                matrix.dim());
  }
  return matrix.stride(1) == 1 ? matrix : matrix.contiguous();
}

kernels::In in(const at::Tensor& matrix) {
  const auto [data, count, width, stride] = out(matrix);
  return {data, count, width, stride};
}

kernels::Out out(const at::Tensor& matrix) {
  return {matrix.data_ptr<float>(), static_cast<size_t>(matrix.size(0)),
          static_cast<size_t>(matrix.size(1)), static_cast<size_t>(matrix.stride(0))};
}

std::span<float> floats_of(const at::Tensor& tensor) {
  return {tensor.data_ptr<float>(), static_cast<size_t>(tensor.numel())};
}

ShardScope::ShardScope() {
  if (at::get_num_threads() != 1) {
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    at::set_num_threads(1);
  }
#ifdef __x86_64__
  old_control_ = _mm_getcsr();
  _mm_setcsr(old_control_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
}

ShardScope::~ShardScope() {
#ifdef __x86_64__
  _mm_setcsr(old_control_);
#endif
}

at::Tensor generator_state() {
  return with_generator([](at::Generator& generator) { return generator.get_state(); });
}

GeneratorScope::GeneratorScope(uint64_t seed)
    : lock_(scope_mutex()), old_state_(generator_state()) {
  with_generator([&](at::Generator& generator) { generator.set_current_seed(seed); });
}

GeneratorScope::~GeneratorScope() {
  with_generator([&](at::Generator& generator) { generator.set_state(old_state_); });
}

}  // namespace fitmill

#include <ATen/Context.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/cuda/CUDAGraph.h>

#include "device/device.h"
#include "device/module/launch.h"
#include "fitmill/base/error.h"
#include "fitmill/base/module.h"

namespace fitmill::device {
namespace {

class Cuda final : public Device {
 public:
  explicit Cuda(int index) : index_(index) {
    at::globalContext().lazyInitDevice(at::kCUDA);
    C10_CUDA_CHECK(cudaGetDeviceProperties(&properties_, index));
    if (properties_.major < 8) {
      throw Error("{} is too old: Fitmill needs compute capability 8.0", name())
          .with_hint("use the device cpu");
    }
  }

  [[nodiscard]] at::Device place() const override { return {at::kCUDA, index_}; }
  [[nodiscard]] std::string name() const override {
    return fmt::format("{} (cuda:{})", properties_.name, int{index_});
  }
  [[nodiscard]] c10::Stream new_stream() const override {
    return c10::cuda::getStreamFromPool(/*isHighPriority=*/false, index_);
  }

  void run(const Kernel& kernel) const override {
    C10_CUDA_CHECK(launch(kernel, c10::cuda::getCurrentCUDAStream(index_)));
  }

  [[nodiscard]] std::function<void()> capture(std::function<void()> work) const override {
    const auto graph = std::make_shared<at::cuda::CUDAGraph>();
    graph->capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
    try {
      work();
    } catch (...) {
      // A stream that is left capturing can do nothing else, not even be waited for.
      graph->capture_end();
      throw;
    }
    graph->capture_end();
    return [graph] { graph->replay(); };
  }

  void allow_tf32(bool is_allowed) const override {
    static std::atomic<int> present = -1;
    static std::mutex mutex;
    if (present == int{is_allowed}) return;
    const std::scoped_lock lock(mutex);
    at::globalContext().setAllowTF32CuBLAS(is_allowed);
    at::globalContext().setAllowTF32CuDNN(is_allowed);
    present = int{is_allowed};
  }

  void seed(uint64_t seed) const override {
    at::Generator generator = at::cuda::detail::getDefaultCUDAGenerator(index_);
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(seed);
  }

  void release_memory() const override { c10::cuda::CUDACachingAllocator::emptyCache(); }

 private:
  c10::DeviceIndex index_;
  cudaDeviceProp properties_{};
};

std::shared_ptr<const Device> open_cuda(int index) {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    throw Error("there is no GPU to use: {}", cudaGetErrorString(status))
        .with_hint("check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the device cpu");
  }
  if (index >= count) {
    throw Error("there is no device cuda:{}", index)
        .with_hint("this process sees {} GPU(s), counted from cuda:0", count);
  }
  return std::make_shared<Cuda>(index);
}

}  // namespace
}  // namespace fitmill::device

const void* fitmill_module() {
  static constexpr fitmill::device::OpenCuda kOpen = fitmill::device::open_cuda;
  return &kOpen;
}

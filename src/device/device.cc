#include "device/device.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/ops/empty.h>

#include <regex>

#include "fitmill/base/error.h"
#include "fitmill/base/module.h"
#include "fitmill/base/process.h"
#include "fitmill/base/text.h"

namespace fitmill::device {
namespace {

// Runs the device's code on the CPU, slowly, so that it can be tested anywhere.
class Simulated final : public Device {
 public:
  [[nodiscard]] at::Device place() const override { return at::kCPU; }
  [[nodiscard]] std::string name() const override { return "a simulated device"; }
  [[nodiscard]] c10::Stream new_stream() const override {
    return c10::Stream(c10::Stream::DEFAULT, place());
  }

  void run(const Kernel& kernel) const override {
    std::visit(
        [](const auto& cell) {
          const Grid grid = cell.grid();
          const int columns = grid.columns == Grid::kTeam ? kTeamSize : grid.columns;
          for (int64_t row = 0; row < grid.rows; ++row) {
            for (int column = 0; column < columns; ++column) cell(row, column);
          }
        },
        kernel);
  }

  [[nodiscard]] std::function<void()> capture(std::function<void()> work) const override {
    return work;
  }

  void allow_tf32(bool /*is_allowed*/) const override {}
  void release_memory() const override {}

  void seed(uint64_t seed) const override {
    at::Generator generator = at::detail::getDefaultCPUGenerator();
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(seed);
  }
};

}  // namespace

Precision precision_of(const std::string& name) {
  if (name == "fp32") return Precision::kFp32;
  return name == "tf32" ? Precision::kTf32 : Precision::kBf16;
}

at::Tensor Device::bytes(int64_t count) const {
  return at::empty({count}, at::TensorOptions(at::kByte).device(place()));
}

at::Tensor Device::pinned_bytes(int64_t count) const {
  return at::empty({count}, at::TensorOptions(at::kByte).pinned_memory(!place().is_cpu()));
}

std::shared_ptr<const Device> open_device(const std::string& name, size_t seat) {
  constexpr const char* kModule = "fitmill-cuda.so";
  if (name == "cpu") return nullptr;
  if (name == "simulated") return std::make_shared<Simulated>();
  std::smatch parts;
  if (!std::regex_match(name, parts, std::regex("cuda(?::([0-9]{1,2}))?")))
    throw Error("there is no device {}", quote(name)).with_hint("name cpu, cuda or cuda:N");
  if (!std::filesystem::exists(own_program(kModule))) {
    throw Error("this build of Fitmill has no CUDA, so it cannot use the device {}", quote(name))
        .with_hint("use the device cpu, or build with CUDA as docs/gpus.md describes");
  }
  const OpenCuda open = *static_cast<const OpenCuda*>(load_module(kModule));
  return open(parts[1].matched ? std::stoi(parts[1])
                               : static_cast<int>(seat % std::max<size_t>(1, at::getNumGPUs())));
}

Matrix matrix_of(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  return {tensor.data_ptr(), tensor.size(0), tensor.stride(0), static_cast<int>(tensor.size(1)),
          tensor.scalar_type() == at::kBFloat16};
}

void minding_memory(const Device& device, const std::function<void()>& action) try {
  action();
} catch (const c10::OutOfMemoryError&) {
  throw Error("{} has too little free memory", device.name())
      .with_hint(
          "use the device cpu, or train with a smaller train.batch_size, a table.min_count or a "
          "table.max_megabytes")
      .as_failure();
}

}  // namespace fitmill::device

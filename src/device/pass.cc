#include "device/pass.h"

#include <ATen/autocast_mode.h>
#include <c10/core/AutogradState.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>

#include "fitmill/base/error.h"
#include "fitmill/base/range.h"

namespace fitmill::device {
namespace {

constexpr size_t kAlignment = 16;

// Has LibTorch's own layers multiply in bf16 too, and take what Fitmill's give.
class Autocast {
 public:
  explicit Autocast(at::DeviceType type) : type_(type) {
    at::autocast::set_autocast_dtype(type_, at::kBFloat16);
    at::autocast::set_autocast_cache_enabled(false);
    at::autocast::set_autocast_enabled(type_, true);
  }
  ~Autocast() { at::autocast::set_autocast_enabled(type_, false); }
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;

 private:
  at::DeviceType type_;
};

}  // namespace

Pass::Pass(const Device& device, Precision precision, const Packed& batch, Hints hints,
           std::vector<at::Tensor> vectors)
    : device_(device),
      batch_(batch),
      hints_(hints),
      product_type_(precision == Precision::kBf16 ? at::kBFloat16 : at::kFloat),
      vectors_(std::move(vectors)),
      vector_gradients_(vectors_.size()) {
  device.allow_tf32(precision != Precision::kFp32);
  for (const at::Tensor& matrix : vectors_) matrix.set_requires_grad(at::GradMode::is_enabled());
}

at::Tensor Pass::forward(const Replica& replica) {
  Input input;
  input.load_on_device(batch_.fields,
                       at::for_blob(batch_.numbers, {batch_.shape.rows, batch_.row_numbers})
                           .target_device(device_.place())
                           .options(device_.place())
                           .make_tensor());
  input.seed_noise(hints_.noise_seed);
  std::optional<Autocast> autocast;
  if (product_type_ == at::kBFloat16) autocast.emplace(device_.place().type());
  return on_device(replica.forward(input)).to(at::kFloat);
}

std::vector<at::Tensor> Pass::backward(const at::Tensor& logits, const at::Tensor& logit_gradients,
                                       std::vector<at::Tensor> parameters) {
  // On this thread, whose stream may be capturing, and whose operations come here.
  c10::AutogradState& state = c10::AutogradState::get_tls_state();
  const bool had_threads = state.get_multithreading_enabled();
  state.set_multithreading_enabled(false);
  const auto restore = c10::make_scope_exit([&] { state.set_multithreading_enabled(had_threads); });

  const size_t first_vectors = parameters.size();
  std::vector<at::Tensor> leaves = std::move(parameters);
  leaves.insert(leaves.end(), vectors_.begin(), vectors_.end());
  std::vector<at::Tensor> gradients =
      torch::autograd::grad({logits}, leaves, {logit_gradients}, /*retain_graph=*/false,
                            /*create_graph=*/false, /*allow_unused=*/true);
  for (size_t i = 0; i < leaves.size(); ++i) {
    at::Tensor& gradient = gradients[i];
    if (i >= first_vectors && vector_gradients_[i - first_vectors].defined()) {
      const at::Tensor& own = vector_gradients_[i - first_vectors];
      gradient = gradient.defined() ? own.add_(gradient) : own;
    }
    gradient = gradient.defined() ? gradient.contiguous() : at::zeros_like(leaves[i]);
  }
  return gradients;
}

at::Tensor Pass::aligned(at::IntArrayRef sizes, at::ScalarType type) const {
  const int64_t stride = round_up(sizes[1], kAlignment / at::elementSize(type));
  return at::empty_strided(sizes, {stride, 1}, at::TensorOptions(type).device(device_.place()));
}

at::Tensor Pass::operand(const at::Tensor& matrix) const {
  const bool is_aligned = reinterpret_cast<uintptr_t>(matrix.data_ptr()) % kAlignment == 0 &&
                          matrix.stride(0) * matrix.element_size() % kAlignment == 0;
  if (is_aligned && matrix.scalar_type() == product_type_) return matrix;
  return aligned(matrix.sizes(), product_type_).copy_(matrix);
}

// A kernel would take the host's address for the device's.
at::Tensor Pass::on_device(const at::Tensor& tensor) const {
  if (!tensor.defined() || tensor.device() == device_.place()) return tensor;
  throw Error("the model has made a tensor on {}, while it runs on {}", tensor.device().str(),
              device_.name())
      .with_hint("make it with input.numbers().options(), or register it as a buffer");
}

VectorGradients Pass::gradients_of(size_t embedding) {
  at::Tensor& gradients = vector_gradients_[embedding];
  const bool is_first = !gradients.defined();
  if (is_first) gradients = at::empty_like(vectors_[embedding]);
  return {matrix_of(gradients), is_first};
}

}  // namespace fitmill::device

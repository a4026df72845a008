#include "device/device_shard.h"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros.h>
#include <c10/core/StreamGuard.h>

#include <ranges>

#include "device/pass.h"

namespace fitmill::device {

DeviceShard::DeviceShard(std::shared_ptr<const Device> device, Precision precision,
                         const Blueprint& blueprint, const Layout& layout)
    : device_(std::move(device)),
      precision_(precision),
      layout_(layout),
      stream_(device_->new_stream()),
      replica_(blueprint, 0),
      parcel_(*device_, layout) {
  for (const NamedTensor& own : replica_.state())
    own.tensor.set_data(own.tensor.detach().to(device_->place()));
  replica_.set_training(true);
}

std::vector<at::Tensor> DeviceShard::find_gradients(const Replica& on_host, const Batch& batch,
                                                    const Input& input, uint64_t noise_seed,
                                                    const Loss& loss) {
  const c10::StreamGuard on_stream(stream_);
  std::vector<at::Tensor> gradients;
  minding_memory(*device_, [&] {
    for (const auto& [from, to] : std::views::zip(on_host.state(), replica_.state()))
      to.tensor.detach().copy_(from.tensor.detach());
    parcel_.pack({&batch, 1}, {.noise_seed = noise_seed}, nullptr);
    gradients = pass(input, noise_seed, loss);
  });
  for (const auto& [from, to] : std::views::zip(replica_.buffers(), on_host.buffers()))
    to.copy_(from);
  return gradients;
}

// The host has a vector for each distinct key, and a Pass one for each entry.
std::vector<at::Tensor> DeviceShard::pass(const Input& input, uint64_t noise_seed,
                                          const Loss& loss) {
  const at::Device place = device_->place();
  const Packed sent(layout_, parcel_.shape(), data_of<std::byte>(parcel_.send()));
  const int64_t entries = parcel_.on_host().step->entries;
  const at::Tensor slots =
      at::from_blob(const_cast<uint32_t*>(input.bags().slots), {entries}, at::kInt).to(place);
  std::vector<at::Tensor> by_entry;
  for (const at::Tensor& vectors : input.vectors()) {
    by_entry.push_back(at::zeros({sent.shape.room, vectors.size(1)}, place));
    by_entry.back().narrow(0, 0, entries).copy_(vectors.detach().to(place).index_select(0, slots));
  }

  device_->seed(noise_seed);
  Pass pass(*device_, precision_, sent, {parcel_.on_host().starts, noise_seed}, by_entry);
  const at::Tensor logits = pass.forward(replica_);
  const at::Tensor of_logits = loss(logits.detach().contiguous().cpu());
  if (!of_logits.defined()) return {};
  std::vector<at::Tensor> gradients =
      pass.backward(logits, of_logits.to(place), replica_.parameters());

  for (const auto& [gradient, vectors] :
       std::views::zip(std::span(gradients).last(by_entry.size()), input.vectors()))
    gradient =
        at::zeros(vectors.sizes(), place).index_add_(0, slots, gradient.narrow(0, 0, entries));
  for (at::Tensor& gradient : gradients) gradient = gradient.cpu();
  return gradients;
}

}  // namespace fitmill::device

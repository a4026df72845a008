#include "device/stepper.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include "fitmill/base/error.h"
#include "fitmill/base/range.h"
#include "fitmill/models/tensors.h"

namespace fitmill::device {
namespace {

at::Tensor viewing(std::span<const float> values) {
  return at::from_blob(const_cast<float*>(values.data()), {std::ssize(values)});
}

at::Tensor copy_on(const Device& device, std::span<const float> values) {
  return at::empty({std::ssize(values)}, device.place()).copy_(viewing(values));
}

HeadLoss::Kind loss_for(Task task) {
  if (task == Task::kBinary) return HeadLoss::Kind::kLogistic;
  return task == Task::kMulticlass ? HeadLoss::Kind::kCrossEntropy : HeadLoss::Kind::kSquaredError;
}

}  // namespace

Stepper::Stepper(const Device& device, DeviceNetwork& network, const Layout& layout,
                 const Blueprint& blueprint, const Heads& heads, Precision precision,
                 std::span<const std::span<float>> state)
    : device_(device),
      network_(network),
      layout_(layout),
      heads_(heads),
      precision_(precision),
      replica_(blueprint, 0),
      inbox_(device.bytes(0)) {
  const std::vector<NamedTensor> shared = network.replica().state();
  const std::vector<NamedTensor> own = replica_.state();
  if (own.size() != shared.size()) throw Error("the model_fn must make the same model each time");
  for (size_t i = 0; i < own.size(); ++i) own[i].tensor.set_data(shared[i].tensor.detach());
  replica_.set_training(true);
  parameters_ = replica_.parameters();
  for (const std::span<float> values : state) state_.push_back(copy_on(device, values));
  for (const Head& head : heads.all()) offsets_.push_back(copy_on(device, head.offsets));
}

void Stepper::step(const Parcel& parcel, const at::Tensor& sent) {
  if (inbox_.numel() < sent.numel()) {
    forget_graphs();
    inbox_ = device_.bytes(sent.numel() + sent.numel() / 4);
  }
  inbox_.narrow(0, 0, sent.numel()).copy_(sent);
  const Packed on_host = parcel.on_host();
  const Shape shape = on_host.shape;
  const Pass::Hints hints{on_host.starts, on_host.step->noise_seed};
  device_.seed(hints.noise_seed);

  const auto known = graphs_.find(shape);
  if (known == graphs_.end()) {
    // This also lets the libraries set themselves up, which they cannot do in a capture.
    if (run(shape, hints) && graphs_.size() < kMostGraphs) graphs_[shape];
    return;
  }
  if (!known->second) {
    // A layout's own starts are as those of any batch that can be replayed.
    const Pass::Hints lasting{layout_.field_starts.data(), hints.noise_seed};
    known->second = device_.capture([=, this] { (void)run(shape, lasting); });
  }
  known->second();
}

bool Stepper::run(const Shape& shape, Pass::Hints hints) const {
  const ShardScope scope;
  const at::AutoGradMode with_gradients(true);
  const DeviceTable& table = network_.table();
  const Packed batch(layout_, shape, data_of<std::byte>(inbox_));
  const DeviceTable::Lookup claimed = table.claim(batch);

  Pass pass(device_, precision_, batch, hints, claimed.vectors);
  const at::Tensor logits = pass.forward(replica_);
  const std::vector<at::Tensor> gradients =
      pass.backward(logits, find_loss(batch, logits), parameters_);

  table.update(batch, claimed, std::span(gradients).subspan(parameters_.size()));
  update_parameters(batch, gradients);
  device_.run(EndStep{batch.step, table.tally()});
  return replica_.allows_replay() && pass.is_replayable();
}

// Returns the gradients of the logits.
at::Tensor Stepper::find_loss(const Packed& batch, const at::Tensor& logits) const {
  at::Tensor gradients = at::empty(logits.sizes(), device_.place());
  int64_t first = 0;
  for (size_t i = 0; i < offsets_.size(); ++i) {
    const Head& head = heads_.all()[i];
    const int64_t width = head.offsets.size();
    device_.run(HeadLoss{.kind = loss_for(head.task),
                         .logits = matrix_of(logits.detach().narrow(1, first, width)),
                         .labels = {batch.labels + i, batch.shape.rows, batch.shape.labels, 1},
                         .gradients = matrix_of(gradients.narrow(1, first, width)),
                         .offsets = data_of<float>(offsets_[i]),
                         .unit = head.scale,
                         .head_weight = head.weight,
                         .weights = batch.weights,
                         .step = batch.step,
                         .tally = network_.table().tally()});
    first += width;
  }
  return gradients;
}

void Stepper::update_parameters(const Packed& batch, std::span<const at::Tensor> gradients) const {
  for (size_t next = 0; next < parameters_.size();) {
    UpdateParameters update{batch.step, network_.table().tally()};
    for (int64_t end = 0;
         next < parameters_.size() && update.count < UpdateParameters::kMostParameters; ++next) {
      const at::Tensor& weights = parameters_[next];
      end += divide_up(weights.numel(), UpdateParameters::kBlock);
      update.parameters[update.count++] = {data_of<float>(weights),
                                           data_of<float>(state_[next]),
                                           data_of<float>(gradients[next]),
                                           weights.numel(),
                                           end,
                                           weights.dim() > 1};
    }
    device_.run(update);
  }
}

void Stepper::copy_state_to(std::span<const std::span<float>> state) const {
  for (size_t i = 0; i < state.size(); ++i) viewing(state[i]).copy_(state_[i]);
}

}  // namespace fitmill::device

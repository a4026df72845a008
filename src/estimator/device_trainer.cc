#include "estimator/device_trainer.h"

#include <c10/core/StreamGuard.h>

#include "fitmill/base/log.h"

namespace fitmill {

DeviceTrainer::DeviceTrainer(const Parts& parts, std::shared_ptr<const device::Device> device)
    : Trainer(parts),
      device_(std::move(device)),
      precision_(device::precision_of(parts.config.train.precision)),
      copy_stream_(device_->new_stream()),
      step_stream_(device_->new_stream()),
      parts_(shard_count_) {
  for (size_t i = 0; i < kStepsAhead; ++i)
    flights_.push_back({{*device_, network_.layout}, device_->pinned_bytes(sizeof(device::Tally))});
  log::info("Using {}, with products in {}.", device_->name(), parts.config.train.precision);
}

// After an error, the device may still be using what is about to be freed.
DeviceTrainer::~DeviceTrainer() {
  try {
    for (const c10::Stream& stream : {copy_stream_, step_stream_}) {
      device::Marker idle;
      idle.set(stream);
      idle.wait();
    }
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): a device that failed has stopped.
  }
}

void DeviceTrainer::start() {
  const c10::StreamGuard on_stream(step_stream_);
  network_.accelerator = on_device_ =
      std::make_shared<device::DeviceNetwork>(device_, blueprint_, network_);
  known_rows_ = network_.table.size();
  device::minding_memory(*device_, [&] {
    if (counts_) on_device_->load_table(admitted_ = std::exchange(counts_, nullptr)->admitted());
    stepper_ =
        std::make_unique<device::Stepper>(*device_, *on_device_, network_.layout, blueprint_,
                                          training_heads_, precision_, dense_updater_.state());
  });
}

Stretch DeviceTrainer::take_steps(TrainingData& data, Range steps, const RatesOfStep& rates) {
  const c10::StreamGuard on_stream(step_stream_);
  loop_ = {};
  device::minding_memory(*device_, [&] {
    for (uint64_t step = steps.begin; step < steps.end && std::isfinite(loop_.loss); ++step) {
      if (!send_step(data, step, rates(step))) break;
    }
  });
  land_all();
  return loop_;
}

bool DeviceTrainer::send_step(TrainingData& data, uint64_t step, Rates rates) {
  data.seek(step);
  pool_.run(parts_.size(),
            [&](size_t shard, size_t /*thread*/) { data.take(shard, parts_[shard]); });
  size_t rows = 0;
  size_t entries = 0;
  for (const Batch& part : parts_) {
    rows += part.rows;
    entries += part.keys.size();
  }
  if (rows == 0) return false;
  if (sent_ - landed_ == kStepsAhead) land_oldest();
  make_room(entries);

  begin_update(rates);
  Flight& flight = flights_[sent_ % kStepsAhead];
  flight.parcel.pack(parts_,
                     {.table_rule = kernels::without_bias(table_rule_),
                      .dense_rule = kernels::without_bias(dense_rule_),
                      .noise_seed = noise_seed(step, 0),
                      .clock = network_.table.clock(),
                      .loss_scale = loss_scale(rows),
                      .report = device::data_of<device::Tally>(flight.report)},
                     &pool_);
  end_update();
  const at::Tensor sent = [&] {
    const c10::StreamGuard on_stream(copy_stream_);
    return flight.parcel.send();
  }();
  flight.copied.set(copy_stream_);
  flight.copied.hold_back(step_stream_);
  is_host_stale_ = true;
  stepper_->step(flight.parcel, sent);
  flight.ended.set(step_stream_);
  ++sent_;
  entries_in_flight_ += entries;
  return true;
}

void DeviceTrainer::land_oldest() {
  const Flight& flight = flights_[landed_++ % kStepsAhead];
  flight.ended.wait();
  const device::Tally tally = *device::data_of<device::Tally>(flight.report);
  const device::Packed batch = flight.parcel.on_host();
  known_rows_ = tally.rows;
  entries_in_flight_ -= batch.step->entries;
  if (std::isfinite(loop_.loss))
    loop_.add({1, static_cast<uint64_t>(batch.shape.rows), 0,
               std::isfinite(tally.loss) ? tally.loss : NAN});
}

void DeviceTrainer::land_all() {
  while (landed_ < sent_) land_oldest();
}

// Any entry may be a new key, for all that the host knows.
void DeviceTrainer::make_room(int64_t entries) {
  const int64_t cap = network_.table.most_rows();
  const int64_t limit = cap == 0 ? INT64_MAX : std::max(cap, 2 * entries);
  const auto needed = [&] { return known_rows_ + entries_in_flight_ + entries; };
  if (needed() <= std::min(limit, on_device_->table().capacity())) return;

  while (needed() > limit && landed_ < sent_) land_oldest();
  // An eighth more than it must, so that the cost is spread over many steps.
  if (needed() > limit) evict(limit - entries - limit / 8);
  if (needed() <= on_device_->table().capacity()) return;

  land_all();
  stepper_->forget_graphs();
  const int64_t ample = known_rows_ + known_rows_ / 2 + (kStepsAhead + 1) * entries;
  on_device_->table().grow(known_rows_ + entries, std::min(limit, ample));
}

// The host's table knows how, and this is rare.
void DeviceTrainer::evict(int64_t rows_to_keep) {
  update_host();
  counters_.evicted += network_.table.shrink_to(rows_to_keep, pool_);
  known_rows_ = network_.table.size();
  stepper_->forget_graphs();
  on_device_->load_table(admitted_);
}

void DeviceTrainer::update_host() {
  if (!is_host_stale_) return;
  const c10::StreamGuard on_stream(step_stream_);
  const std::vector<NamedTensor> from = on_device_->replica().state();
  const std::vector<NamedTensor> to = network_.replica.state();
  for (size_t i = 0; i < to.size(); ++i) to[i].tensor.detach().copy_(from[i].tensor.detach());
  stepper_->copy_state_to(dense_updater_.state());
  on_device_->table().copy_to(network_.table, pool_);
  is_host_stale_ = false;
}

}  // namespace fitmill

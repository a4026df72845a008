#include "device/device_network.h"

#include <ATen/ops/zeros.h>
#include <c10/core/StreamGuard.h>
#include <c10/util/ScopeExit.h>

#include "device/pass.h"

namespace fitmill::device {

struct DeviceNetwork::Lane {
  c10::Stream stream;
  Parcel parcel;
};

DeviceNetwork::DeviceNetwork(std::shared_ptr<const Device> device, const Blueprint& blueprint,
                             const Network& network)
    : device_(std::move(device)), network_(network), replica_(blueprint, 0) {
  minding_memory(*device_, [&] {
    const std::vector<NamedTensor> from = network.replica.state();
    const std::vector<NamedTensor> to = replica_.state();
    for (size_t i = 0; i < to.size(); ++i) {
      to[i].tensor.set_data(from.at(i).tensor.detach().to(
          device_->place(), from[i].tensor.scalar_type(), /*non_blocking=*/false, /*copy=*/true));
    }
    load_table({});
  });
  for (int i = 0; i < kMostLanes; ++i)
    free_lanes_.push_back(
        std::make_unique<Lane>(Lane{device_->new_stream(), {*device_, network.layout}}));
}

DeviceNetwork::~DeviceNetwork() = default;

void DeviceNetwork::load_table(const std::optional<std::vector<uint64_t>>& admitted) {
  const c10::Stream stream = device_->new_stream();
  const c10::StreamGuard on_stream(stream);
  table_.reset();
  device_->release_memory();
  table_ = std::make_unique<DeviceTable>(*device_, network_.table, admitted);
  Marker loaded;
  loaded.set(stream);
  loaded.wait();
}

at::Tensor DeviceNetwork::logits(const Batch& batch, Input& input) const {
  free_count_.acquire();
  std::unique_lock lock(mutex_);
  std::unique_ptr<Lane> lane = std::move(free_lanes_.back());
  free_lanes_.pop_back();
  lock.unlock();
  const auto give_back = c10::make_scope_exit([&] {
    lock.lock();
    free_lanes_.push_back(std::move(lane));
    free_count_.release();
  });

  at::Tensor logits;
  minding_memory(*device_, [&] { logits = logits_in(*lane, batch, input); });
  return logits;
}

at::Tensor DeviceNetwork::logits_in(Lane& lane, const Batch& batch, Input& input) const {
  const c10::StreamGuard on_stream(lane.stream);
  lane.parcel.pack({&batch, 1}, {.clock = network_.table.clock()}, nullptr);
  const Packed sent(network_.layout, lane.parcel.shape(), data_of<std::byte>(lane.parcel.send()));
  const DeviceTable::Lookup lookup = table_->look_up(sent);
  const at::Tensor unseen = at::zeros({sent.fields}, lookup.found.options().dtype(at::kInt));
  device_->run(CountUnseen{sent.bags(), data_of<Found>(lookup.found), data_of<int32_t>(unseen)});

  Pass pass(*device_, Precision::kFp32, sent, {lane.parcel.on_host().starts}, lookup.vectors);
  at::Tensor logits = pass.forward(replica_).contiguous().cpu();
  const at::Tensor counts = unseen.cpu();
  input.set_unseen({data_of<int32_t>(counts), static_cast<size_t>(sent.fields)});
  return logits;
}

}  // namespace fitmill::device

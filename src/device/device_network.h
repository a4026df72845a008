#pragma once

#include <mutex>
#include <semaphore>

#include "device/device_table.h"
#include "fitmill/models/network.h"

namespace fitmill::device {

/// A network's weights and table on a device, where it scores rows in fp32.
class DeviceNetwork final : public Accelerator {
 public:
  /// Copies `network`, which `blueprint` describes and which must stay where it is.
  DeviceNetwork(std::shared_ptr<const Device> device, const Blueprint& blueprint,
                const Network& network);
  ~DeviceNetwork() override;

  at::Tensor logits(const Batch& batch, Input& input) const override;

  /// Not in training mode.
  [[nodiscard]] const Replica& replica() const { return replica_; }
  [[nodiscard]] DeviceTable& table() { return *table_; }

  /// Copies the host's table again. See DeviceTable.
  void load_table(const std::optional<std::vector<uint64_t>>& admitted);

 private:
  /// What one thread needs in order to score.
  struct Lane;
  /// More would keep a device no busier, and would each hold its own memory.
  static constexpr int kMostLanes = 4;

  at::Tensor logits_in(Lane& lane, const Batch& batch, Input& input) const;

  std::shared_ptr<const Device> device_;
  const Network& network_;
  Replica replica_;
  std::unique_ptr<DeviceTable> table_;
  mutable std::counting_semaphore<kMostLanes> free_count_{kMostLanes};
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Lane>> free_lanes_;
};

}  // namespace fitmill::device

#pragma once

#include <deque>

#include "device/stepper.h"
#include "estimator/trainer.h"

namespace fitmill {

/// Takes steps on a device, each on the rows of all its shards. The host runs a few steps ahead,
/// and copies their batches on a stream of its own, so the device stops only at the end of a loop.
class DeviceTrainer final : public Trainer {
 public:
  DeviceTrainer(const Parts& parts, std::shared_ptr<const device::Device> device);
  ~DeviceTrainer() override;

  void start() override;
  Stretch take_steps(TrainingData& data, Range steps, const RatesOfStep& rates) override;

 private:
  static constexpr size_t kStepsAhead = 4;

  /// A step that the device may not have ended.
  struct Flight {
    device::Parcel parcel;
    /// A Tally.
    at::Tensor report;
    device::Marker copied;
    device::Marker ended;
  };

  void update_host() override;

  /// Returns false if `data` has run out.
  bool send_step(TrainingData& data, uint64_t step, Rates rates);
  void land_oldest();
  void land_all();
  void make_room(int64_t entries);
  void evict(int64_t rows_to_keep);

  std::shared_ptr<const device::Device> device_;
  device::Precision precision_;
  c10::Stream copy_stream_;
  c10::Stream step_stream_;
  std::shared_ptr<device::DeviceNetwork> on_device_;
  std::unique_ptr<device::Stepper> stepper_;
  std::optional<std::vector<uint64_t>> admitted_;
  std::vector<Batch> parts_;
  std::deque<Flight> flights_;
  /// Steps, since the start.
  uint64_t sent_ = 0;
  uint64_t landed_ = 0;
  /// The table's rows as of the last step that has landed, and the most that later ones may add.
  int64_t known_rows_ = 0;
  int64_t entries_in_flight_ = 0;
  Stretch loop_;
  bool is_host_stale_ = false;
};

}  // namespace fitmill

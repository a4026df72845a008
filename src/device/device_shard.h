#pragma once

#include "device/parcel.h"
#include "fitmill/models/replica.h"

namespace fitmill::device {

/// Finds gradients on a device for a shard whose weights and table rows are in the host's memory,
/// as they are when several processes share a table. One thread at a time may use it.
class DeviceShard {
 public:
  /// Maps logits to their gradients, both in the host's memory. Undefined ones end the pass.
  using Loss = std::function<at::Tensor(const at::Tensor& logits)>;

  /// `layout` must outlive it.
  DeviceShard(std::shared_ptr<const Device> device, Precision precision, const Blueprint& blueprint,
              const Layout& layout);

  /// Those of the parameters of `on_host`, and then of the vectors of `input`; none if the pass was
  /// ended. It moves the buffers of `on_host` as that replica's own pass would.
  std::vector<at::Tensor> find_gradients(const Replica& on_host, const Batch& batch,
                                         const Input& input, uint64_t noise_seed, const Loss& loss);

 private:
  std::vector<at::Tensor> pass(const Input& input, uint64_t noise_seed, const Loss& loss);

  std::shared_ptr<const Device> device_;
  Precision precision_;
  const Layout& layout_;
  c10::Stream stream_;
  Replica replica_;
  Parcel parcel_;
};

}  // namespace fitmill::device

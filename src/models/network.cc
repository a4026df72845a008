#include "fitmill/models/network.h"

#include <ATen/core/grad_mode.h>

#include "fitmill/models/tensors.h"

namespace fitmill {

void Network::score(const Batch& batch, Input& input, std::vector<float>& predictions) const {
  const size_t width = heads.width();
  predictions.resize(batch.rows * width);
  if (batch.rows == 0) return;
  const ShardScope scope;
  const at::NoGradGuard no_gradients;
  const kernels::Out out{predictions.data(), batch.rows, width, width};
  if (accelerator) return heads.predict(in(accelerator->logits(batch, input)), out);
  input.load(layout, table, batch);
  far_table == nullptr ? input.look_up(table) : input.look_up(*far_table);
  heads.predict(in(replica.forward(input)), out);
}

}  // namespace fitmill

#include "fitmill/models/input.h"

#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "fitmill/kernels/gather.h"
#include "fitmill/models/tensors.h"

namespace fitmill {

void Input::load(const Layout& layout, const Table& table, const Batch& batch,
                 uint64_t noise_seed) {
  noise_ = Random(noise_seed);
  lookup_.run(table, batch.keys);
  bags_ = {
      .examples = batch.rows,
      .fields = layout.fields,
      .starts = layout.is_ragged() ? batch.bag_starts.data() : regular_starts(layout, batch.rows),
      .slots = lookup_.slots().data(),
      .values = layout.is_ragged() ? batch.values.data() : nullptr};

  numbers_ = scratch({static_cast<int64_t>(batch.rows), static_cast<int64_t>(layout.numbers)});
  std::ranges::copy(batch.numbers, floats_of(numbers_).begin());

  vectors_.clear();
  std::vector<kernels::Out> matrices;
  for (const EmbeddingSpec& embedding : table.embeddings()) {
    vectors_.push_back(
        scratch({std::ssize(lookup_.rows()), static_cast<int64_t>(embedding.width)}));
    matrices.push_back(out(vectors_.back()));
    if (at::GradMode::is_enabled()) vectors_.back().set_requires_grad(true);
  }
  kernels::gather_rows(lookup_.rows(), matrices);
}

const uint32_t* Input::regular_starts(const Layout& layout, size_t rows) {
  if (regular_row_ != layout.field_starts) {
    regular_row_ = layout.field_starts;
    regular_starts_ = {0};
  }
  while (regular_starts_.size() <= rows * layout.fields) {
    const uint32_t first = regular_starts_.back();
    for (size_t field = 1; field <= layout.fields; ++field)
      regular_starts_.push_back(first + regular_row_[field]);
  }
  return regular_starts_.data();
}

}  // namespace fitmill

#include "fitmill/models/input.h"

#include <ATen/ops/from_blob.h>

#include <algorithm>

#include "fitmill/kernels/gather.h"
#include "fitmill/models/tensors.h"

namespace fitmill {

void Input::load(const Layout& layout, const Table& table, const Batch& batch) {
  unseen_on_device_.clear();
  distinct_.assign(batch.keys);
  bags_ = {
      .examples = batch.rows,
      .fields = layout.fields,
      .starts = layout.is_ragged() ? batch.bag_starts.data() : regular_starts(layout, batch.rows),
      .slots = distinct_.slots().data(),
      .values = layout.is_ragged() ? batch.values.data() : nullptr};

  numbers_ =
      at::from_blob(const_cast<float*>(batch.numbers.data()),
                    {static_cast<int64_t>(batch.rows), static_cast<int64_t>(layout.numbers)});

  vectors_.clear();
  for (const EmbeddingSpec& embedding : table.embeddings()) {
    vectors_.push_back(
        scratch({std::ssize(distinct_.keys()), static_cast<int64_t>(embedding.width)}));
  }
}

void Input::look_up(const Table& table) {
  rows_.resize(distinct_.keys().size());
  table.find(distinct_.keys(), rows_);
  std::vector<kernels::Out> matrices(vectors_.size());
  std::ranges::transform(vectors_, matrices.begin(), out);
  table.read(rows_, matrices);
}

void Input::look_up(FarTable& table) {
  std::vector<kernels::Out> matrices(vectors_.size());
  std::ranges::transform(vectors_, matrices.begin(), out);
  size_t width = 0;
  for (const kernels::Out& matrix : matrices) width += matrix.width;
  rows_.resize(distinct_.keys().size());
  far_rows_.resize(rows_.size() * (width + 1));
  const kernels::Out rows{far_rows_.data(), rows_.size(), width + 1, width + 1};
  table.read(distinct_, rows);
  for (size_t i = 0; i < rows.count; ++i) rows_[i] = rows[i][width] == 0 ? nullptr : rows[i];
  kernels::gather_rows(rows_, matrices);
}

void Input::load_on_device(size_t fields, at::Tensor numbers) {
  bags_ = {.examples = static_cast<size_t>(numbers.size(0)), .fields = fields};
  numbers_ = std::move(numbers);
}

void Input::set_unseen(std::span<const int32_t> counts) {
  bags_ = {};
  unseen_on_device_.assign(counts.begin(), counts.end());
}

void Input::count_unseen(std::span<uint64_t> counts) const {
  for (size_t i = 0; i < std::min(counts.size(), unseen_on_device_.size()); ++i)
    counts[i] += unseen_on_device_[i];
  for (size_t row = 0; row < bags_.examples; ++row) {
    const uint32_t* const starts = bags_.starts + row * bags_.fields;
    for (size_t i = 0; i < counts.size(); ++i)
      counts[i] += rows_[bags_.slots[starts[i]]] == nullptr ? 1 : 0;
  }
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

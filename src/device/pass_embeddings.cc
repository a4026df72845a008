// The operations of a Pass that read an embedding.

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/repeat_interleave.h>

#include "device/pass.h"
#include "models/record.h"

namespace fitmill::device {

at::Tensor Pass::pool(size_t embedding, kernels::Pooling pooling, const at::Tensor& extra) {
  const Bags bags = batch_.bags();
  const at::Tensor& vectors = vectors_[embedding];
  const bool is_by_field = pooling == kernels::Pooling::kByField;
  const int groups = is_by_field ? bags.fields : 1;
  const int64_t width = groups * vectors.size(1);
  const int64_t extras = extra.defined() ? extra.size(1) : 0;
  // A plain sum mostly goes straight to the logit, so it keeps its precision.
  const at::Tensor result = is_by_field ? aligned({bags.rows, width + extras}, product_type_)
                                        : at::empty({bags.rows, width + extras}, vectors.options());
  device_.run(Pool{bags, is_by_field ? 1 : bags.fields, groups, matrix_of(vectors),
                   matrix_of(on_device(extra)), matrix_of(result)});

  std::vector inputs{vectors};
  if (extra.defined()) inputs.push_back(extra);
  return record(result, inputs, [=, this](const at::Tensor& gradient) {
    device_.run(PoolBackward{bags, is_by_field, matrix_of(gradient), gradients_of(embedding)});
    std::vector<at::Tensor> gradients(1);
    if (extra.defined()) gradients.push_back(gradient.narrow(1, width, extras));
    return gradients;
  });
}

at::Tensor Pass::factorize(size_t embedding, int64_t columns) {
  const Bags bags = batch_.bags();
  const at::Tensor& vectors = vectors_[embedding];
  const at::Tensor sums = at::empty({bags.rows, vectors.size(1)}, vectors.options());
  const at::Tensor products = at::empty(sums.sizes(), sums.options());
  device_.run(Factorize{bags, matrix_of(vectors), matrix_of(sums), matrix_of(products)});
  return record(columns == 1 ? products.sum(1, /*keepdim=*/true) : products, {vectors},
                [=, this](const at::Tensor& gradient) {
                  device_.run(FactorizeBackward{bags, matrix_of(vectors), matrix_of(sums),
                                                matrix_of(gradient), gradients_of(embedding)});
                  return std::vector<at::Tensor>(1);
                });
}

DeviceOperations::Items Pass::items(size_t embedding, size_t field) {
  const Bags bags = batch_.bags();
  const at::Tensor& vectors = vectors_[embedding];
  const auto integers = vectors.options().dtype(at::kLong);
  if (bags.row_entries != Bags::kRagged) {
    const int64_t length = hints_.starts[field + 1] - hints_.starts[field];
    return {vectors.unflatten(0, {bags.rows, bags.row_entries})
                .narrow(1, hints_.starts[field], length)
                .flatten(0, 1),
            at::arange(bags.rows, integers).unsqueeze(1).expand({-1, length}).flatten()};
  }

  is_replayable_ = false;
  int64_t count = 0;
  for (int64_t bag = field; bag < bags.rows * bags.fields; bag += bags.fields)
    count += hints_.starts[bag + 1] - hints_.starts[bag];
  const auto starts_of = [&](size_t number) {
    return at::from_blob(batch_.starts + number, {bags.rows}, {bags.fields},
                         integers.dtype(at::kInt))
        .to(at::kLong);
  };
  const at::Tensor ends = starts_of(field + 1);
  const at::Tensor lengths = ends.sub(starts_of(field));
  const at::Tensor rows = at::repeat_interleave(lengths, /*output_size=*/std::optional(count));
  const at::Tensor entries =
      at::arange(count, integers).add(ends.sub(lengths.cumsum(0)).index_select(0, rows));
  return {vectors.index_select(0, entries), rows};
}

}  // namespace fitmill::device

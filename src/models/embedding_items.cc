// The operations of an Embedding that take a list's items one by one.

#include "fitmill/base/error.h"
#include "fitmill/kernels/items.h"
#include "fitmill/models/embedding.h"
#include "fitmill/models/tensors.h"
#include "models/device_operations.h"
#include "models/plain.h"
#include "models/record.h"

namespace fitmill {
namespace {

void check_field(const kernels::Bags& bags, size_t field) {
  if (field >= bags.fields) throw Error("there is no field {}, among {}", field, bags.fields);
}

void check_category(const kernels::Bags& bags, size_t field, int64_t items) {
  if (std::cmp_not_equal(items, bags.examples))
    throw Error("pair_items: field {} is not a category", field);
}

void check_weights(const at::Tensor& weights, int64_t items) {
  if (weights.sizes() != at::IntArrayRef{items, 1})
    throw Error("weigh_items: expected weights of [{}, 1], got {}", items,
                c10::str(weights.sizes()));
}

int64_t count_items(const kernels::Bags& bags, size_t field) {
  int64_t count = 0;
  for (size_t bag = field; bag < bags.examples * bags.fields; bag += bags.fields)
    count += bags.starts[bag + 1] - bags.starts[bag];
  return count;
}

}  // namespace

at::Tensor Embedding::pair_items(const Input& input, size_t list, size_t candidate) const {
  const kernels::Bags& bags = input.bags();
  check_field(bags, std::max(list, candidate));
  if (DeviceOperations* const device = DeviceOperations::current()) {
    const auto [items, rows] = device->items(number_, list);
    const at::Tensor candidates = device->items(number_, candidate).vectors;
    check_category(bags, candidate, candidates.size(0));
    return plain::pair_items(items, rows, candidates);
  }
  check_category(bags, candidate, count_items(bags, candidate));
  const at::Tensor& vectors = input.vectors()[number_];
  const at::Tensor result = scratch({count_items(bags, list), 3 * width_});
  kernels::pair_items(bags, list, candidate, in(vectors), out(result));
  return record(result, {vectors}, [=](const at::Tensor& gradient) {
    const at::Tensor gradients = zeroed_scratch(vectors.sizes());
    kernels::pair_items_backward(bags, list, candidate, in(vectors), in(gradient), out(gradients));
    return std::vector{gradients};
  });
}

at::Tensor Embedding::weigh_items(const Input& input, size_t list,
                                  const at::Tensor& weights) const {
  const kernels::Bags& bags = input.bags();
  check_field(bags, list);
  if (DeviceOperations* const device = DeviceOperations::current()) {
    const auto [items, rows] = device->items(number_, list);
    check_weights(weights, items.size(0));
    return plain::weigh_items(items, rows, weights, bags.examples);
  }
  check_weights(weights, count_items(bags, list));
  const at::Tensor& vectors = input.vectors()[number_];
  const at::Tensor scales = with_dense_rows(weights);
  const at::Tensor result = zeroed_scratch({static_cast<int64_t>(bags.examples), width_});
  kernels::weigh_items(bags, list, in(vectors), in(scales), out(result));
  return record(result, {vectors, scales}, [=](const at::Tensor& gradient) {
    std::vector gradients{zeroed_scratch(vectors.sizes()), scratch(scales.sizes())};
    kernels::weigh_items_backward(bags, list, in(vectors), in(scales), in(gradient),
                                  out(gradients[0]), out(gradients[1]));
    return gradients;
  });
}

}  // namespace fitmill

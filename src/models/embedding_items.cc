// The operations of an Embedding that take a list's items one by one.

#include "fitmill/base/error.h"
#include "fitmill/kernels/items.h"
#include "fitmill/models/embedding.h"
#include "fitmill/models/tensors.h"
#include "models/record.h"

namespace fitmill {
namespace {

int64_t count_items(const kernels::Bags& bags, size_t field) {
  if (field >= bags.fields) throw Error("there is no field {}, among {}", field, bags.fields);
  int64_t count = 0;
  for (size_t bag = field; bag < bags.examples * bags.fields; bag += bags.fields)
    count += bags.starts[bag + 1] - bags.starts[bag];
  return count;
}

}  // namespace

at::Tensor Embedding::pair_items(const Input& input, size_t list, size_t candidate) const {
  const kernels::Bags& bags = input.bags();
  if (std::cmp_not_equal(count_items(bags, candidate), bags.examples))
    throw Error("pair_items: field {} is not a category", candidate);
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
  if (const int64_t items = count_items(bags, list); weights.sizes() != at::IntArrayRef{items, 1})
    throw Error("weigh_items: expected weights of [{}, 1], got {}", items,
                c10::str(weights.sizes()));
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

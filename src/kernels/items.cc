#include "fitmill/kernels/items.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/items.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitmill::kernels::HWY_NAMESPACE {
namespace {

// Calls `body(example, item, slot)` for each entry of a field. Items count from 0 over the batch.
template <class Body>
HWY_INLINE void for_each_item(const Bags bags, size_t field, const Body& body) {
  size_t item = 0;
  for (size_t example = 0; example < bags.examples; ++example) {
    const uint32_t* const start = bags.starts + example * bags.fields + field;
    for (size_t at = start[0]; at < start[1]; ++at) body(example, item++, bags.slots[at]);
  }
}

HWY_INLINE uint32_t only_slot(const Bags& bags, size_t example, size_t field) {
  return bags.slots[bags.starts[example * bags.fields + field]];
}

HWY_INLINE void add_to(float* sum, Vec term, auto lanes) {
  lanes.store(lanes.load(sum) + term, sum);
}

HWY_FLATTEN void pair_items(const Bags& bags, size_t list, size_t candidate, const In vectors,
                            const Out out) {
  const size_t width = vectors.width;
  for_each_item(bags, list, [&](size_t example, size_t item, uint32_t slot) {
    const float* const other = vectors[only_slot(bags, example, candidate)];
    for_each_vector(width, [&](size_t i, auto lanes) {
      const Vec own = lanes.load(vectors[slot] + i);
      const Vec partner = lanes.load(other + i);
      lanes.store(own, out[item] + i);
      lanes.store(partner, out[item] + width + i);
      lanes.store(own * partner, out[item] + 2 * width + i);
    });
  });
}

HWY_FLATTEN void pair_items_backward(const Bags& bags, size_t list, size_t candidate,
                                     const In vectors, const In gradients,
                                     const Out vector_gradients) {
  const size_t width = vectors.width;
  for_each_item(bags, list, [&](size_t example, size_t item, uint32_t slot) {
    const uint32_t other = only_slot(bags, example, candidate);
    for_each_vector(width, [&](size_t i, auto lanes) {
      const float* const gradient = gradients[item] + i;
      const Vec of_product = lanes.load(gradient + 2 * width);
      add_to(vector_gradients[slot] + i,
             hn::MulAdd(of_product, lanes.load(vectors[other] + i), lanes.load(gradient)), lanes);
      add_to(vector_gradients[other] + i,
             hn::MulAdd(of_product, lanes.load(vectors[slot] + i), lanes.load(gradient + width)),
             lanes);
    });
  });
}

HWY_FLATTEN void weigh_items(const Bags& bags, size_t list, const In vectors, const In weights,
                             const Out out) {
  for_each_item(bags, list, [&](size_t example, size_t item, uint32_t slot) {
    for_each_vector(vectors.width, [&](size_t i, auto lanes) {
      add_to(out[example] + i, splat(*weights[item]) * lanes.load(vectors[slot] + i), lanes);
    });
  });
}

HWY_FLATTEN void weigh_items_backward(const Bags& bags, size_t list, const In vectors,
                                      const In weights, const In gradients,
                                      const Out vector_gradients, const Out weight_gradients) {
  for_each_item(bags, list, [&](size_t example, size_t item, uint32_t slot) {
    Vec dot = zero();
    for_each_vector(vectors.width, [&](size_t i, auto lanes) {
      const Vec gradient = lanes.load(gradients[example] + i);
      dot = hn::MulAdd(gradient, lanes.load(vectors[slot] + i), dot);
      add_to(vector_gradients[slot] + i, splat(*weights[item]) * gradient, lanes);
    });
    *weight_gradients[item] = hn::ReduceSum(kFloats, dot);
  });
}

}  // namespace
}  // namespace fitmill::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitmill::kernels {

HWY_EXPORT(pair_items);
HWY_EXPORT(pair_items_backward);
HWY_EXPORT(weigh_items);
HWY_EXPORT(weigh_items_backward);

void pair_items(const Bags& bags, size_t list, size_t candidate, In vectors, Out out) {
  HWY_DYNAMIC_DISPATCH(pair_items)(bags, list, candidate, vectors, out);
}

void pair_items_backward(const Bags& bags, size_t list, size_t candidate, In vectors, In gradients,
                         Out vector_gradients) {
  HWY_DYNAMIC_DISPATCH(pair_items_backward)(bags, list, candidate, vectors, gradients,
                                            vector_gradients);
}

void weigh_items(const Bags& bags, size_t list, In vectors, In weights, Out out) {
  HWY_DYNAMIC_DISPATCH(weigh_items)(bags, list, vectors, weights, out);
}

void weigh_items_backward(const Bags& bags, size_t list, In vectors, In weights, In gradients,
                          Out vector_gradients, Out weight_gradients) {
  HWY_DYNAMIC_DISPATCH(weigh_items_backward)(bags, list, vectors, weights, gradients,
                                             vector_gradients, weight_gradients);
}

}  // namespace fitmill::kernels
#endif

#pragma once

#include "fitmill/kernels/bags.h"

// These take the entries of one field, `list`, one by one: example by example, in order.
namespace fitmill::kernels {

/// For each entry, a row of its vector, the vector of its example's one entry in the field
/// `candidate`, and their product.
void pair_items(const Bags& bags, size_t list, size_t candidate, In vectors, Out out);

/// Adds the gradient of `pair_items` to `vector_gradients`.
void pair_items_backward(const Bags& bags, size_t list, size_t candidate, In vectors, In gradients,
                         Out vector_gradients);

/// Adds each entry's vector, times its row of `weights` but not its own scale, to its example's row
/// of `out`.
void weigh_items(const Bags& bags, size_t list, In vectors, In weights, Out out);

/// Adds to `vector_gradients`, and sets `weight_gradients`.
void weigh_items_backward(const Bags& bags, size_t list, In vectors, In weights, In gradients,
                          Out vector_gradients, Out weight_gradients);

}  // namespace fitmill::kernels

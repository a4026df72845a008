#pragma once

#include "fitmill/kernels/matrix.h"

namespace fitmill::kernels {

/// Scores a vector v as relu(v weight + bias) . query.
struct Attention {
  In weight;
  const float* bias;
  const float* query;
};

/// Each row of `vectors` holds two or more vectors side by side. Writes the sum of the products of
/// all pairs of them, each weighted by the softmax of its score.
void attend_to_pairs(In vectors, const Attention& attention, Out out);

/// `vectors` is written, and the others are added to.
struct AttentionGradients {
  Out vectors;
  Out weight;
  float* bias;
  float* query;
};

void attend_to_pairs_backward(In vectors, const Attention& attention, In gradients,
                              const AttentionGradients& out);

}  // namespace fitmill::kernels

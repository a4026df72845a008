#include "fitmill/models/model.h"

#include <ATen/ops/empty.h>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"
#include "fitmill/kernels/elementwise.h"
#include "fitmill/models/tensors.h"

namespace fitmill {

Embedding ModelBuilder::embedding(int64_t width, float initial_deviation) {
  embeddings_.push_back({static_cast<size_t>(width), initial_deviation});
  return Embedding(embeddings_.size() - 1);
}

at::Tensor ModelBuilder::uniform(at::IntArrayRef sizes, float bound) {
  constexpr int64_t kMostWeights = int64_t{1} << 28;
  if (const int64_t count = c10::multiply_integers(sizes); count > kMostWeights) {
    throw Error("a layer of {} weights is over the limit of {}", with_commas(count),
                with_commas(kMostWeights))
        .with_hint(
            "use fewer columns, a smaller model.embedding_size or model.hidden, or --model fm");
  }
  at::Tensor values = at::empty(sizes);
  kernels::fill_uniform(random_.next(), bound, floats_of(values));
  return values;
}

}  // namespace fitmill

#pragma once

#include <torch/nn/module.h>

#include <functional>
#include <memory>
#include <vector>

#include "fitmill/models/embedding.h"
#include "fitmill/models/input.h"
#include "fitmill/models/options.h"

namespace fitmill {

/// Maps features to logits. Each shard has a replica, which shares the first one's parameters and
/// has buffers of its own. Out of training, `forward` may run on several threads at once.
class Model : public torch::nn::Module {
 public:
  /// Returns [rows, 1].
  virtual at::Tensor forward(Input& input) = 0;
};

/// What a model is told, and may ask for, while it is made.
class ModelBuilder {
 public:
  ModelBuilder(const Layout& layout, uint64_t seed)
      : fields_(layout.fields), numbers_(layout.numbers), random_(seed) {}

  [[nodiscard]] int64_t fields() const { return fields_; }
  [[nodiscard]] int64_t numbers() const { return numbers_; }

  /// Adds `width` columns to the model's table.
  Embedding embedding(int64_t width, float initial_deviation);

  /// Numbers in [-bound, bound) that depend on the seed and on the calls so far.
  at::Tensor uniform(at::IntArrayRef sizes, float bound);

  [[nodiscard]] const std::vector<EmbeddingSpec>& embeddings() const { return embeddings_; }

 private:
  int64_t fields_;
  int64_t numbers_;
  Random random_;
  std::vector<EmbeddingSpec> embeddings_;
};

using ModelFn = std::function<std::shared_ptr<Model>(ModelBuilder&)>;

/// The built-in model that `options` describes.
ModelFn built_in_model(const ModelOptions& options);

}  // namespace fitmill

#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "fitmill/models/input.h"
#include "fitmill/models/options.h"

namespace fitmill {

class Model;

/// Turns logits into a loss and probabilities, for labels of 0 and 1.
struct BinaryHead {
  /// Added to each logit: the log odds of the training rows, so that a new model starts calibrated.
  float offset = 0;

  struct Loss {
    double sum;
    at::Tensor logit_gradients;
  };

  /// The summed log loss, and its gradients times `scale`.
  [[nodiscard]] Loss loss(const at::Tensor& logits, std::span<const float> labels,
                          float scale) const;

  void predict(const at::Tensor& logits, std::span<float> probabilities) const;
};

/// The error for a model whose arithmetic has broken down, as seen in `what`.
Error not_finite(std::string_view what);

struct NamedTensor {
  std::string name;
  at::Tensor tensor;
};

/// A model's module, behind a header that is quick to compile.
class Replica {
 public:
  Replica(const ModelOptions& options, const Layout& layout, uint64_t seed);

  [[nodiscard]] const std::vector<EmbeddingSpec>& embeddings() const { return embeddings_; }
  [[nodiscard]] std::vector<at::Tensor> parameters() const;
  [[nodiscard]] std::vector<at::Tensor> buffers() const;
  /// The parameters, and then the buffers.
  [[nodiscard]] std::vector<NamedTensor> state() const;

  void set_training(bool is_training) const;
  [[nodiscard]] at::Tensor forward(Input& input) const;

 private:
  std::shared_ptr<Model> model_;
  std::vector<EmbeddingSpec> embeddings_;
};

/// All that turns encoded rows into probabilities.
struct Network {
  Layout layout;
  /// Not in training mode.
  Replica replica;
  Table table;
  BinaryHead head;

  /// Thread-safe, with an `input` for each thread to work in.
  void score(const Batch& batch, Input& input, std::vector<float>& probabilities) const;
};

}  // namespace fitmill

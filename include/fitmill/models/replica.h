#pragma once

#include <ATen/core/Tensor.h>

#include <map>
#include <string>
#include <vector>

#include "fitmill/models/input.h"
#include "fitmill/models/model_fn.h"
#include "fitmill/models/options.h"

namespace fitmill {

/// All that decides a model's form.
struct Blueprint {
  ModelOptions options;
  Layout layout;
  int64_t outputs = 1;
  std::map<std::string, std::string> params;
  /// Needed, and used, only if `options` names a custom model.
  ModelFn model_fn;

  [[nodiscard]] bool is_custom() const { return options.name == kCustomModel; }
};

struct NamedTensor {
  std::string name;
  at::Tensor tensor;
};

/// A model's module, behind a header that is quick to compile.
class Replica {
 public:
  /// Its first weights depend on the seed alone, even where LibTorch's layers draw them.
  Replica(const Blueprint& blueprint, uint64_t seed);

  [[nodiscard]] const std::vector<EmbeddingSpec>& embeddings() const { return embeddings_; }
  /// Those that learn, each once.
  [[nodiscard]] std::vector<at::Tensor> parameters() const;
  [[nodiscard]] std::vector<at::Tensor> buffers() const;
  /// All the parameters, and then the buffers. They are contiguous, and floats or int64_t.
  [[nodiscard]] std::vector<NamedTensor> state() const;

  /// See `ModelBuilder::allow_replay`.
  [[nodiscard]] bool allows_replay() const { return allows_replay_; }

  void set_training(bool is_training) const;

  /// Throws unless the model gives [rows, outputs], or as many values in one dimension.
  [[nodiscard]] at::Tensor forward(Input& input) const;

 private:
  std::shared_ptr<Model> model_;
  std::vector<EmbeddingSpec> embeddings_;
  int64_t outputs_;
  bool allows_replay_;
};

}  // namespace fitmill

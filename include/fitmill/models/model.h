#pragma once

#include <torch/nn/module.h>

#include <set>
#include <vector>

#include "fitmill/base/settings.h"
#include "fitmill/models/embedding.h"
#include "fitmill/models/input.h"
#include "fitmill/models/replica.h"

namespace fitmill {

/// Maps features to logits. Each shard has a replica, which shares the first one's parameters and
/// has buffers of its own. Out of training, `forward` may run on several threads at once.
class Model : public torch::nn::Module {
 public:
  /// Returns [rows, outputs].
  virtual at::Tensor forward(Input& input) = 0;

 protected:
  /// Makes a layer and registers it.
  template <class Layer, class... Arguments>
  std::shared_ptr<Layer> add(const std::string& name, Arguments&&... arguments) {
    return register_module(name, std::make_shared<Layer>(std::forward<Arguments>(arguments)...));
  }
};

/// What a model is told, and may ask for, while it is made.
class ModelBuilder {
 public:
  /// `blueprint` must outlive it.
  ModelBuilder(const Blueprint& blueprint, uint64_t seed) : blueprint_(blueprint), random_(seed) {}

  [[nodiscard]] int64_t fields() const { return blueprint_.layout.fields; }
  [[nodiscard]] int64_t numbers() const { return blueprint_.layout.numbers; }
  /// The dimensions of a row's numbers, such as an image's height and width.
  [[nodiscard]] const std::vector<int64_t>& shape() const { return blueprint_.layout.shape; }
  /// The logits of all heads: one for each class of a multiclass head, and one for any other head.
  [[nodiscard]] int64_t outputs() const { return blueprint_.outputs; }

  /// A column's place among the fields, or among the numbers. Throws if it is not one.
  [[nodiscard]] int64_t field(std::string_view column) const;
  [[nodiscard]] int64_t number(std::string_view column) const;

  /// The lists that share their values with a category, by `features.shared`.
  [[nodiscard]] const std::vector<Layout::Sequence>& sequences() const {
    return blueprint_.layout.sequences;
  }

  /// The `model.*` settings.
  [[nodiscard]] const ModelOptions& options() const { return blueprint_.options; }

  /// The setting `params.NAME`, as a bool, int64_t, double, std::string or a vector.
  template <class T>
  T param(const std::string& name, std::type_identity_t<T> otherwise) {
    read_param(name, &otherwise);
    return otherwise;
  }

  /// Adds `width` columns to the model's table.
  Embedding embedding(int64_t width, float initial_deviation);
  /// The same, as `model.embedding_size` and `model.initial_deviation` say.
  Embedding embedding() { return embedding(options().embedding_size, options().initial_deviation); }

  /// Numbers in [-bound, bound) that depend on the seed and on the calls so far.
  at::Tensor uniform(at::IntArrayRef sizes, float bound);

  /// Lets a GPU record a training step once and replay it, which is far quicker. `forward` is then
  /// seldom called, so it must do the same for every batch of a size: it keeps its state in
  /// buffers, reads no tensor's values on the host, and uses noise seeds only for `seeded_dropout`.
  void allow_replay() { allows_replay_ = true; }

 private:
  friend class Replica;

  void read_param(const std::string& name, Setting::Field field);

  const Blueprint& blueprint_;
  Random random_;
  std::vector<EmbeddingSpec> embeddings_;
  std::set<std::string> params_read_;
  bool allows_replay_ = false;
};

/// The ModelFn of the built-in model that `model.name` names.
std::shared_ptr<Model> make_built_in_model(ModelBuilder& builder);

}  // namespace fitmill

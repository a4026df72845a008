// The built-in models by name, and their settings. The models are headers so that LibTorch's are
// compiled once for all of them.

#include <map>

#include "fitmill/base/settings.h"
#include "models/built_in/deepfm.h"
#include "models/built_in/dlrm.h"

namespace fitmill {
namespace {

using Factory = std::shared_ptr<Model> (*)(ModelBuilder&, const ModelOptions&);

template <class BuiltIn>
std::shared_ptr<Model> make(ModelBuilder& builder, const ModelOptions& options) {
  return std::make_shared<BuiltIn>(builder, options);
}

std::map<std::string, Factory> factories() {
  return {{"lr", make<Linear>}, {"fm", make<Fm>}, {"deepfm", make<DeepFm>}, {"dlrm", make<Dlrm>}};
}

}  // namespace

ModelFn built_in_model(const ModelOptions& options) {
  return [options, factory = factories().at(options.name)](ModelBuilder& builder) {
    return factory(builder, options);
  };
}

void ModelOptions::declare(Settings& settings) {
  std::vector<std::string> names;
  for (const auto& entry : factories()) names.push_back(entry.first);
  settings.add("model.name", name, "The model; `lr` is logistic regression.").one_of(names);
  settings.add("model.embedding_size", embedding_size, "The width of a key's vector.")
      .between(1, 4096);
  settings
      .add("model.initial_deviation", initial_deviation,
           "The standard deviation of a new vector's values. 0 means 0.01, or less for very wide "
           "rows.")
      .between(0, 10);
  settings.add("model.hidden", hidden, "The layer sizes of DeepFM's MLP, or of DLRM's top MLP.")
      .between(1, 65536);
  settings
      .add("model.bottom", bottom,
           "The layer sizes of DLRM's bottom MLP, before a last one as wide as a vector.")
      .between(1, 65536);
  settings
      .add("model.dropout", dropout, "The share of each MLP layer's outputs to drop in training.")
      .between(0, 0.99);
  settings.add("model.batch_norm", batch_norm, "Whether MLP layers have batch normalisation.");
  settings.add("model.l2", l2, "Adds this times each weight of a dense layer to its gradient.");
  settings.add("model.embedding_l2", embedding_l2,
               "The same for table rows, in the steps that touch them.");
}

}  // namespace fitmill

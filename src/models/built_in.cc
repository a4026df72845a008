// The built-in models by name, and their settings. The models are headers so that LibTorch's are
// compiled once for all of them.

#include <map>

#include "models/built_in/afm.h"
#include "models/built_in/ccpm.h"
#include "models/built_in/cnn.h"
#include "models/built_in/dcn_v2.h"
#include "models/built_in/deepfm.h"
#include "models/built_in/din.h"
#include "models/built_in/dlrm.h"
#include "models/built_in/final_mlp.h"
#include "models/built_in/nfm.h"
#include "models/built_in/wide_deep.h"

namespace fitmill {
namespace {

std::map<std::string, std::shared_ptr<Model> (*)(ModelBuilder&)> factories() {
  return {{"lr", make_model<Linear>},      {"fm", make_model<Fm>},
          {"deepfm", make_model<DeepFm>},  {"dlrm", make_model<Dlrm>},
          {"nfm", make_model<Nfm>},        {"afm", make_model<Afm>},
          {"ccpm", make_model<Ccpm>},      {"wide_deep", make_model<WideAndDeep>},
          {"dcn_v2", make_model<DcnV2>},   {"final_mlp", make_model<FinalMlp>},
          {"mlp", make_model<Perceptron>}, {"cnn", make_model<Cnn>},
          {"din", make_model<Din>}};
}

}  // namespace

std::shared_ptr<Model> make_built_in_model(ModelBuilder& builder) {
  return factories().at(builder.options().name)(builder);
}

void ModelOptions::declare(Settings& settings) {
  std::vector<std::string> names;
  for (const auto& entry : factories()) names.push_back(entry.first);
  names.emplace_back(kCustomModel);
  settings.add("model.name", name, "The model. `lr` is the linear one, and `custom` a plug-in's.")
      .one_of(names);
  settings.add("model.embedding_size", embedding_size, "The width of a key's vector.")
      .between(1, 4096);
  settings
      .add("model.initial_deviation", initial_deviation,
           "The standard deviation of a new vector's values. 0 means 0.01, or less for very wide "
           "rows.")
      .between(0, 10);
  settings
      .add("model.hidden", hidden,
           "The layer sizes of the model's MLP; for `dlrm`, of the top one.")
      .between(1, 65536);
  settings
      .add("model.second_hidden", second_hidden,
           "The same for the second MLP of `final_mlp`, if it differs.")
      .between(1, 65536);
  settings
      .add("model.bottom", bottom,
           "The layer sizes of the bottom MLP of `dlrm`, before a last one as wide as a vector.")
      .between(1, 65536);
  settings.add("model.cross_layers", cross_layers, "The cross layers of `dcn_v2`.").between(0, 64);
  settings
      .add("model.attention_size", attention_size,
           "The width of the attention layer of `afm` and `din`.")
      .between(1, 4096);
  settings
      .add("model.fusion_heads", fusion_heads, "The parts in which `final_mlp` joins its two MLPs.")
      .between(1, 256);
  settings
      .add("model.filters", filters,
           "The filters of each convolution. Left out, `4,4` for `ccpm` and `32,64` for `cnn`.")
      .between(1, 4096);
  settings
      .add("model.filter_widths", filter_widths,
           "The fields that a filter of `ccpm` spans, for all convolutions or for each.")
      .between(1, 1000);
  settings
      .add("model.dropout", dropout,
           "The share of an MLP layer's outputs to drop in training, for all layers or for each.")
      .between(0, 0.99);
  settings.add("model.batch_norm", batch_norm, "Whether MLP layers have batch normalisation.");
  settings
      .add("model.batch_norm_decay", batch_norm_decay,
           "The share of its running statistics that a step keeps.")
      .between(0, 1);
  settings.add("model.l2", l2, "Adds this times each weight of a dense layer to its gradient.");
  settings.add("model.embedding_l2", embedding_l2,
               "The same for table rows, in the steps that touch them.");
  settings.add("model.embedding_decay", embedding_decay,
               "The same for every row of the table in every step, at the cost of the touched rows "
               "alone. `auto` goes by the number of training rows.");
  settings.add("model.head_weights", head_weights, "Each head's factor in the loss. Left out, 1.");
}

}  // namespace fitmill

#include "fitmill/models/model.h"

#include <ATen/ops/empty.h>
#include <dlfcn.h>

#include <algorithm>

#include "fitmill/features/column_names.h"
#include "fitmill/kernels/elementwise.h"
#include "fitmill/models/plugin.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

int64_t place_of(std::string_view column, std::span<const std::string> names, const char* what) {
  if (const auto place = NameIndex(names).find(column)) return *place;
  throw Error("the model asks for the {} {}, and there is none", what, quote(column))
      .with_hint("{}", suggest_column(column, names));
}

}  // namespace

int64_t ModelBuilder::field(std::string_view column) const {
  return place_of(column, blueprint_.layout.field_names, "field");
}

int64_t ModelBuilder::number(std::string_view column) const {
  return place_of(column, blueprint_.layout.number_names, "number");
}

void ModelBuilder::read_param(const std::string& name, Setting::Field field) {
  params_read_.insert(name);
  if (const auto given = blueprint_.params.find(name); given != blueprint_.params.end())
    Setting("params." + name, field, "").between(-INFINITY, INFINITY).assign(given->second);
}

Embedding ModelBuilder::embedding(int64_t width, float initial_deviation) {
  if (width < 1) throw Error("an embedding cannot be {} wide", width);
  embeddings_.push_back({static_cast<size_t>(width), initial_deviation});
  return {embeddings_.size() - 1, width};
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

ModelFn load_plugin(const std::filesystem::path& library) {
  // By a whole path, so that no other folder is searched. It stays loaded for good.
  void* const handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW);
  if (handle == nullptr)
    throw Error(Location{library}, "cannot load the plug-in: {}", printable(dlerror()));
  const auto* const plugin = static_cast<const Plugin*>(dlsym(handle, "fitmill_plugin"));
  if (plugin == nullptr) {
    throw Error(Location{library}, "this library is no plug-in")
        .with_hint("add FITMILL_PLUGIN(YourModel); to its source");
  }
  if (plugin->version != kPluginVersion ||
      std::string_view(plugin->torch_version) != TORCH_VERSION) {
    throw Error(Location{library}, "this plug-in is for another release of Fitmill or LibTorch")
        .with_hint("build it again");
  }
  return plugin->make;
}

}  // namespace fitmill

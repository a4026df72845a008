#pragma once

#include <filesystem>
#include <functional>
#include <memory>

namespace fitmill {

class Model;
class ModelBuilder;

/// Makes a model. It is called once for each shard, and again whenever the model is loaded.
using ModelFn = std::function<std::shared_ptr<Model>(ModelBuilder&)>;

/// The ModelFn of a class whose constructor takes the builder.
template <class Custom>
std::shared_ptr<Model> make_model(ModelBuilder& builder) {
  return std::make_shared<Custom>(builder);
}

/// Runs the code in a shared library that uses FITMILL_PLUGIN, and returns its model.
ModelFn load_plugin(const std::filesystem::path& library);

/// Raise it when a change to a header under `models` breaks the plug-ins built before it.
inline constexpr int kPluginVersion = 1;

}  // namespace fitmill

#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

#include "fitmill/base/settings.h"

namespace fitmill {

/// A model, and what it takes to run it.
struct ModelSource {
  /// A model dir, a bundle, an ONNX file, a SavedModel, a folder for a script, or a tar.gz of one.
  std::string path;
  std::string entry;
  std::string source_dir;
  std::string python;
  std::string framework;
  int64_t workers = 0;
  std::string plugin;
  bool allow_unfinished = false;
  /// Empty for the CPU, or for what the last version of an endpoint had.
  std::string device;

  /// All but the path, by key, with their help.
  Settings fields() {
    Settings keys;
    keys.add("entry", entry,
             "A script that defines model_fn. By default, the model's code/inference.py.");
    keys.add("source_dir", source_dir, "The folder of the script's code.");
    keys.add("python", python, "The script's interpreter. By default, python3 on the PATH.");
    keys.add("framework", framework,
             "`pytorch`, `chainer` or `tensorflow`, for the default handlers. By default, the "
             "loaded model's.");
    keys.add("workers", workers, "How many Python processes. By default, one for each core.")
        .between(0, 512);
    keys.add("plugin", plugin, "The shared library of a custom model, whose code is run.");
    keys.add("allow_unfinished", allow_unfinished, "Take the model of a run that did not finish.");
    keys.add("device", device,
             "`cpu`, which is the default, or for a Fitmill model `cuda` or `cuda:N`.");
    return keys;
  }

  NLOHMANN_DEFINE_TYPE_INTRUSIVE_WITH_DEFAULT(ModelSource, path, entry, source_dir, python,
                                              framework, workers, plugin, allow_unfinished, device)
};

/// Where SageMaker looks for a script in a model.
inline constexpr const char* kPackedScript = "code/inference.py";

}  // namespace fitmill

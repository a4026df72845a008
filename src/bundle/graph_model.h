#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitmill/models/model_fn.h"

namespace fitmill {

struct GraphInput {
  std::string name;
  std::span<float> values;
  std::span<const int64_t> shape;
};

/// What the module `fitmill-onnx.so` offers.
struct OnnxModule {
  /// Fills `logits`, and passes over the inputs that the graph lacks. Thread-safe.
  using Run = std::function<void(std::span<const GraphInput> inputs, std::span<float> logits)>;

  Run (*open)(std::string_view graph);
};

/// Makes a model that has embeddings of these widths, and runs a Graph's ONNX on them.
ModelFn graph_model(std::string_view onnx, const std::vector<int64_t>& widths);

}  // namespace fitmill

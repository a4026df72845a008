// Runs the graph of a bundle, on ONNX Runtime.

#include <onnxruntime_cxx_api.h>

#include <algorithm>

#include "bundle/graph_model.h"
#include "fitmill/base/error.h"
#include "fitmill/base/module.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

class GraphSession {
 public:
  explicit GraphSession(std::string_view graph) {
    environment_.DisableTelemetryEvents();
    Ort::SessionOptions options;
    // Batches are spread over the cores instead.
    options.SetIntraOpNumThreads(1);
    session_ = {environment_, graph.data(), graph.size(), options};
    input_names_ = session_.GetInputNames();
  }

  void run(std::span<const GraphInput> inputs, std::span<float> logits) {
    std::vector<const char*> names;
    std::vector<Ort::Value> values;
    for (const auto& [name, floats, shape] : inputs) {
      if (!std::ranges::contains(input_names_, name)) continue;
      names.push_back(name.c_str());
      values.push_back(Ort::Value::CreateTensor(memory_, floats.data(), floats.size(), shape.data(),
                                                shape.size()));
    }
    const char* const output = "logits";
    const auto results =
        session_.Run(Ort::RunOptions(), names.data(), values.data(), values.size(), &output, 1);
    const auto info = results[0].GetTensorTypeAndShapeInfo();
    if (info.GetElementType() != ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT ||
        info.GetElementCount() != logits.size())
      throw Error("expected {} floats from the model's graph, got {} values", logits.size(),
                  info.GetElementCount());
    std::copy_n(results[0].GetTensorData<float>(), logits.size(), logits.begin());
  }

 private:
  Ort::Env environment_{ORT_LOGGING_LEVEL_FATAL};
  Ort::MemoryInfo memory_ = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeCPU);
  Ort::Session session_{nullptr};
  std::vector<std::string> input_names_;
};

auto explaining(const auto& work) try { return work(); } catch (const Ort::Exception& error) {
  throw Error("ONNX Runtime: {}", printable(error.what()));
}

OnnxModule::Run open_graph(std::string_view graph) {
  return [session = explaining([&] { return std::make_shared<GraphSession>(graph); })](
             std::span<const GraphInput> inputs, std::span<float> logits) {
    explaining([&] { session->run(inputs, logits); });
  };
}

}  // namespace
}  // namespace fitmill

const void* fitmill_module() {
  static constexpr fitmill::OnnxModule kModule{fitmill::open_graph};
  return &kModule;
}

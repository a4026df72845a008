#include "bundle/graph_model.h"

#include "fitmill/base/module.h"
#include "fitmill/models/model.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

class GraphModel final : public Model {
 public:
  GraphModel(ModelBuilder& builder, OnnxModule::Run run, const std::vector<int64_t>& widths)
      : run_(std::move(run)), outputs_(builder.outputs()) {
    for (const int64_t width : widths) embeddings_.push_back(builder.embedding(width, 0));
  }

  at::Tensor forward(Input& input) override {
    std::vector tensors{input.numbers()};
    for (const Embedding& embedding : embeddings_) tensors.push_back(embedding.by_field(input));
    std::vector<GraphInput> inputs;
    for (at::Tensor& tensor : tensors) {
      tensor = tensor.cpu().contiguous();
      inputs.push_back({inputs.empty() ? "numbers" : fmt::format("vectors{}", inputs.size() - 1),
                        floats_of(tensor), tensor.sizes()});
    }
    const at::Tensor logits = scratch({input.numbers().size(0), outputs_});
    run_(inputs, floats_of(logits));
    return logits.to(input.numbers().device());
  }

 private:
  OnnxModule::Run run_;
  int64_t outputs_;
  std::vector<Embedding> embeddings_;
};

}  // namespace

ModelFn graph_model(std::string_view onnx, const std::vector<int64_t>& widths) {
  static const auto* const kModule = static_cast<const OnnxModule*>(load_module("fitmill-onnx.so"));
  return [run = kModule->open(onnx), widths](ModelBuilder& builder) {
    return std::make_shared<GraphModel>(builder, run, widths);
  };
}

}  // namespace fitmill

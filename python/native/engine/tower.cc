// A torch.nn.Module as a model.

#include "native/engine/tower.h"

#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>
#include <pybind11/stl.h>
#include <torch/csrc/autograd/python_variable.h>

#include "fitmill/base/text.h"
#include "fitmill/models/model.h"
#include "native/engine/held.h"

namespace fitmill::python {
namespace {

struct LentBuilder : Lent<ModelBuilder> {
  std::vector<Embedding> embeddings;
};

// The module, made as needed, that a name such as `deep.0.weight` is in, and the name's last part.
std::pair<torch::nn::Module*, std::string> place_of(const std::string& name,
                                                    torch::nn::Module* module) {
  const std::vector<std::string> parts = split(name, '.');
  for (const std::string& part : std::span(parts).first(parts.size() - 1)) {
    const auto children = module->named_children();
    module = children.contains(part)
                 ? children[part].get()
                 : module->register_module(part, std::make_shared<torch::nn::Module>()).get();
  }
  return {module, parts.back()};
}

class TowerModel final : public Model {
 public:
  TowerModel(ModelBuilder& builder, const py::object& make, int threads) : threads_(threads) {
    const py::gil_scoped_acquire gil;
    const py::object layout =
        py::cast(LentBuilder{{&builder, "a Layout can be used only while its model is made"}});
    auto& lent = layout.cast<LentBuilder&>();
    const auto take_back = c10::make_scope_exit([&] { lent.target = nullptr; });
    tower_ = hold(make(layout));
    embeddings_ = lent.embeddings;
    // The tensors are Python's own, so that what the engine does to them shows there.
    for (const auto& [name, value] : py::dict(tower_->attr("parameters"))) {
      const auto [module, own_name] = place_of(py::str(name), this);
      const at::Tensor& tensor = THPVariable_Unpack(value.ptr());
      module->register_parameter(own_name, tensor, tensor.requires_grad());
    }
    for (const auto& [name, value] : py::dict(tower_->attr("buffers"))) {
      const auto [module, own_name] = place_of(py::str(name), this);
      module->register_buffer(own_name, THPVariable_Unpack(value.ptr()));
    }
  }

  void train(bool on) override {
    Model::train(on);
    const py::gil_scoped_acquire gil;
    tower_->attr("module").attr("train")(on);
  }

  at::Tensor forward(Input& input) override {
    // A copy, since Python may keep it or change it.
    std::vector tensors{input.numbers().clone()};
    for (const Embedding& embedding : embeddings_) tensors.push_back(embedding.by_field(input));
    // This lasts through the backward pass, until the next ShardScope.
    if (is_training() && threads_ > 1) at::set_num_threads(threads_);
    const py::gil_scoped_acquire gil;
    py::list inputs;
    for (const at::Tensor& tensor : tensors)
      inputs.append(py::reinterpret_steal<py::object>(THPVariable_Wrap(tensor)));
    const py::object logits = (*tower_)(inputs);
    return THPVariable_Unpack(logits.ptr());
  }

 private:
  Held tower_;
  std::vector<Embedding> embeddings_;
  int threads_;
};

}  // namespace

void bind_layout(py::module_& module) {
  py::class_<LentBuilder>(module, "Layout")
      .def_property_readonly("fields", [](const LentBuilder& layout) { return layout->fields(); })
      .def_property_readonly("numbers", [](const LentBuilder& layout) { return layout->numbers(); })
      .def_property_readonly("shape", [](const LentBuilder& layout) { return layout->shape(); })
      .def_property_readonly("outputs", [](const LentBuilder& layout) { return layout->outputs(); })
      .def_property_readonly("widths",
                             [](const LentBuilder& layout) {
                               return layout.embeddings | std::views::transform(&Embedding::width) |
                                      std::ranges::to<std::vector>();
                             })
      .def("field",
           [](const LentBuilder& layout, std::string_view column) { return layout->field(column); })
      .def("number", [](const LentBuilder& layout,
                        std::string_view column) { return layout->number(column); })
      .def(
          "embedding",
          [](LentBuilder& layout, std::optional<int64_t> width, std::optional<float> deviation) {
            const ModelOptions& options = layout->options();
            return layout.embeddings
                .emplace_back(layout->embedding(width.value_or(options.embedding_size),
                                                deviation.value_or(options.initial_deviation)))
                .width();
          },
          py::arg("width") = py::none(), py::arg("deviation") = py::none());
  // What the backward pass of an autograd.Function raises.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(std::move(thrown));
    } catch (python_error& error) {
      error.restore();
    }
  });
}

ModelFn tower_fn(const py::object& make, int threads) {
  if (make.is_none()) return {};
  return [held = hold(make), threads](ModelBuilder& builder) {
    return std::make_shared<TowerModel>(builder, *held, threads);
  };
}

}  // namespace fitmill::python

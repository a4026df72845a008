// fitmill._engine. python/fitmill/_engine.pyi says what it offers.

#include <pybind11/numpy.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "fitmill/base/cores.h"
#include "fitmill/base/log.h"
#include "fitmill/data/arrow_table.h"
#include "fitmill/estimator/estimator.h"
#include "native/engine/held.h"
#include "native/engine/hooks.h"
#include "native/engine/matmul.h"
#include "native/engine/rows.h"
#include "native/engine/threads.h"
#include "native/engine/tower.h"

namespace fitmill::python {
namespace {

using Paths = std::vector<std::string>;

auto engine_call(const auto& work, py::handle check = {}) {
  const KeepThreadCount threads;
  return interruptibly(work, check);
}

RunConfig config_of(const std::optional<std::filesystem::path>& file, const py::dict& given) {
  const nlohmann::json values = json_of(given);
  const std::string text = file ? read_config(*file) : "";
  return layered_config([&](RunConfig& config) {
    if (file) config.load(*file, text);
    const Settings settings = config.settings();
    for (const auto& [key, value] : values.items()) (void)settings.at(key);
    settings.restore(values);
  });
}

ScoringOptions scoring_of(const RunConfig& config) {
  return {config.data, static_cast<size_t>(config.train.threads)};
}

py::object train(RunConfig config, const py::object& make_tower, const Paths& data,
                 const Paths& valid, std::optional<int64_t> steps, std::optional<int64_t> max_steps,
                 const py::list& hooks, const py::object& check_interrupt) {
  TrainSpec spec{steps, max_steps};
  for (const py::handle hook : hooks) spec.hooks.push_back(python_hook(hook.cast<py::object>()));
  const bool is_tower = !make_tower.is_none();
  if (is_tower && config.train.shards == 0) config.train.shards = 1;
  const int threads = config.train.threads > 0 ? config.train.threads : available_cores();
  Estimator estimator =
      is_tower ? Estimator(tower_fn(make_tower, config.train.shards == 1 ? threads : 1), config)
               : Estimator(config);
  return object_of(engine_call([&] { return estimator.train_and_evaluate(data, valid, spec); },
                               check_interrupt));
}

py::array_t<float> array_of(std::vector<float> values) {
  const auto* const own = new std::vector(std::move(values));
  return py::array_t<float>(std::ssize(*own), own->data(), py::capsule(own, [](void* vector) {
                              delete static_cast<std::vector<float>*>(vector);
                            }));
}

void bind_predictor(py::module_& module) {
  py::class_<Predictor>(module, "Predictor")
      .def(py::init(
          [](const std::string& model, const py::object& make_tower, const RunConfig& config) {
            const ModelFn model_fn = tower_fn(make_tower);
            return engine_call([&] { return Predictor(model, model_fn, config.train.device); });
          }))
      .def("outputs", &Predictor::outputs)
      .def("summary", [](const Predictor& model) { return object_of(model.summary()); })
      .def("predict_rows",
           [](const Predictor& model, const py::list& dicts) {
             if (dicts.empty()) return array_of({});
             const NamedRows named = spell_rows(dicts);
             const OneThread alone;
             return array_of(
                 interruptibly([&] { return model.predict(named.columns, named.rows); }));
           })
      .def("predict",
           [](const Predictor& model, const Paths& data, const RunConfig& config) {
             return array_of(engine_call([&] { return predict(model, data, scoring_of(config)); }));
           })
      .def("evaluate",
           [](const Predictor& model, const Paths& data, const RunConfig& config) {
             return object_of(engine_call(
                 [&] { return evaluate(model, data, {scoring_of(config), config.eval}); }));
           })
      .def("export", [](const Predictor& model, const std::string& archive, bool allow_unfinished,
                        const std::string& onnx, const std::vector<int64_t>& widths) {
        engine_call([&] {
          model.export_to(archive, allow_unfinished ? Unfinished::kAllow : Unfinished::kRefuse,
                          {onnx, widths});
        });
      });
}

void bind_memory_file(py::module_& module) {
  py::class_<MemoryFile>(module, "MemoryFile")
      .def_static("of_table",
                  [](std::string_view kind, const py::capsule& stream) {
                    auto* const pointer = PyCapsule_GetPointer(stream.ptr(), "arrow_array_stream");
                    if (pointer == nullptr) throw py::error_already_set();
                    const py::gil_scoped_release no_gil;
                    return std::make_unique<MemoryFile>(
                        kind, import_table(static_cast<ArrowArrayStream*>(pointer)));
                  })
      .def_static(
          "of_array",
          [](const py::bytes& header, const py::array& array) {
            const std::vector<std::string_view> runs{
                header.cast<std::string_view>(),
                {static_cast<const char*>(array.data()), static_cast<size_t>(array.nbytes())}};
            return std::make_unique<MemoryFile>(
                "array",
                std::make_shared<BorrowedContents>(runs, hold(py::make_tuple(header, array))));
          })
      .def_property_readonly("path", &MemoryFile::path);
}

void redirect_log(const py::object& write) {
  log::Sink sink;
  if (!write.is_none()) {
    sink = [held = hold(write)](std::string_view message) {
      const py::gil_scoped_acquire gil;
      (*held)(py::bytes(message).attr("decode")("utf-8", "replace"));
    };
  }
  const py::gil_scoped_release no_gil;
  log::redirect(std::move(sink));
}

void bind_engine(py::module_& module) {
  translate_errors();
  bind_run(module);
  bind_layout(module);
  bind_matmul(module);
  bind_memory_file(module);
  py::class_<RunConfig>(module, "Config")
      .def(py::init(&config_of))
      .def("values", [](RunConfig& config) { return object_of(config.settings().to_json()); });
  bind_predictor(module);
  module.def("train", &train);
  module.def("redirect_log", &redirect_log);
}

}  // namespace
}  // namespace fitmill::python

PYBIND11_MODULE(_engine, module) { fitmill::python::bind_engine(module); }  // NOLINT

#include "native/engine/hooks.h"

#include <c10/util/ScopeExit.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "native/engine/held.h"

namespace fitmill::python {
namespace {

using LentRun = Lent<Run>;

class PythonHook final : public Hook {
 public:
  explicit PythonHook(py::object hook)
      : name_(hook.attr("name").cast<std::string>()), hook_(hold(std::move(hook))) {}

  void begin(Run& run) override { call("begin", run); }
  void before_loop(Run& run) override { call("before_loop", run); }
  void after_loop(Run& run) override { call("after_loop", run); }
  void after_evaluation(Run& run, const Metrics& metrics) override {
    call("after_evaluation", run, nlohmann::json(metrics));
  }
  void end(Run& run) override { call("end", run); }

  void scale_rates(uint64_t step, Rates& rates) const override {
    const py::gil_scoped_acquire gil;
    rates.scale(py::float_(hook_->attr("rate_factor")(step)));
  }

  [[nodiscard]] nlohmann::json save() const override {
    const py::gil_scoped_acquire gil;
    return json_of(hook_->attr("save")());
  }
  void restore(const nlohmann::json& state) override {
    const py::gil_scoped_acquire gil;
    hook_->attr("restore")(object_of(state));
  }
  [[nodiscard]] std::string name() const override { return name_; }

 private:
  void call(const char* method, Run& run, const auto&... more) const {
    const py::gil_scoped_acquire gil;
    const py::object lent =
        py::cast(LentRun{&run, "a Run can be used only during the call that it was given to"});
    const auto take_back =
        c10::make_scope_exit([&own = lent.cast<LentRun&>()] { own.target = nullptr; });
    hook_->attr(method)(lent, object_of(more)...);
  }

  std::string name_;
  Held hook_;
};

}  // namespace

void bind_run(py::module_& module) {
  py::class_<LentRun>(module, "Run")
      .def_property_readonly("step", [](const LentRun& run) { return run->step(); })
      .def_property_readonly("last_step", [](const LentRun& run) { return run->last_step(); })
      .def_property_readonly("steps_per_epoch",
                             [](const LentRun& run) { return run->steps_per_epoch(); })
      .def_property_readonly("loss", [](const LentRun& run) { return run->loop().loss; })
      .def_property_readonly("is_best", [](const LentRun& run) { return run->is_best(); })
      .def_property_readonly("settings",
                             [](const LentRun& run) {
                               return object_of(RunConfig(run->config()).settings().to_json());
                             })
      .def("request_stop", [](const LentRun& run) { run->request_stop(); })
      .def("request_checkpoint", [](const LentRun& run) { run->request_checkpoint(); })
      .def("end_loop_by", [](const LentRun& run, uint64_t step) { run->end_loop_by(step); })
      .def(
          "save_model",
          [](const LentRun& run, const std::filesystem::path& folder) { run->save_model(folder); },
          py::call_guard<py::gil_scoped_release>());
}

std::shared_ptr<Hook> python_hook(py::object hook) {
  return std::make_shared<PythonHook>(std::move(hook));
}

}  // namespace fitmill::python

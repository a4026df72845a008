// The module fitmill._jobs: jobs, endpoints and steps. python/fitmill/_jobs.pyi describes it.

#include <pybind11/stl.h>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/endpoint.h"
#include "fitmill/jobs/names.h"
#include "fitmill/jobs/step.h"
#include "fitmill/jobs/tensorboard.h"
#include "fitmill/jobs/upload.h"
#include "native/support.h"

namespace fitmill::jobs {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EndpointOptions, host, port, token, settings, backend,
                                   instance_type, instances, role, image, region, framework,
                                   framework_version, python_version, subnets, security_groups)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepInput, name, uri)

}  // namespace fitmill::jobs

namespace fitmill::python {
namespace {

using jobs::Endpoint;
using jobs::Job;
using jobs::Step;

// A T with its defaults, but for the members that `values` has a value other than None for.
template <class T>
T struct_of(const py::dict& values) {
  nlohmann::json all = T();
  T result;
  const nlohmann::json given = json_of(values);
  for (const auto& [key, value] : given.items()) {
    if (!all.contains(key))
      throw Error("unknown key {}", quote(key)).with_hint("docs/jobs.md lists them");
    if (value.is_null()) continue;
    const auto wrong = [&] { return Error("{}: this value has the wrong type", key); };
    if (value.is_array() != all[key].is_array()) throw wrong();
    all[key] = value;
    try {
      result = all.get<T>();
    } catch (const nlohmann::json::exception&) {
      throw wrong();
    }
  }
  return result;
}

// `write` must outlive the sink.
jobs::LogSink sink_of(const py::object& write) {
  if (write.is_none()) return {};
  return [&write](std::string_view text) {
    const py::gil_scoped_acquire gil;
    write(py::bytes(text));
  };
}

void bind_job(py::module_& module) {
  py::class_<Job>(module, "Job")
      .def_property_readonly("name", &Job::name)
      .def("spec", [](const Job& job) { return object_of(job.spec()); })
      .def("status",
           [](const Job& job) { return object_of(interruptibly([&] { return job.status(); })); })
      .def("wait",
           [](const Job& job, const py::object& write) {
             const jobs::LogSink sink = sink_of(write);
             interruptibly([&] { check_completed(job.name(), job.wait(sink)); });
           })
      .def("stop", [](const Job& job) { interruptibly([&] { job.stop(); }); })
      .def("tensorboard",
           [](const Job& job, const py::object& on_ready, const py::object& is_over) {
             const jobs::LogSink announce = sink_of(on_ready);
             const InterruptPoll poll([&] {
               const py::gil_scoped_acquire gil;
               return is_over().cast<bool>();
             });
             const py::gil_scoped_release no_gil;
             run_tensorboard(job, announce);
           });
  module.def("default_spec", [] { return object_of(jobs::JobSpec()); });
  module.def("submit", [](const py::dict& values) {
    const auto spec = struct_of<jobs::JobSpec>(values);
    return interruptibly([&] { return jobs::Client().submit(spec); });
  });
  module.def("attach", [](const std::string& name, const py::dict& values) {
    const auto where = struct_of<jobs::JobSpec>(values);
    return interruptibly([&] { return jobs::Client().adopt(name, where); });
  });
}

void bind_endpoint(py::module_& module) {
  py::class_<Endpoint>(module, "Endpoint")
      .def(py::init([](const std::string& name) {
        return interruptibly([&] { return Endpoint::attach(name); });
      }))
      .def("status",
           [](const Endpoint& endpoint) {
             return object_of(interruptibly([&] { return endpoint.status(); }));
           })
      .def("predict",
           [](const Endpoint& endpoint, std::string_view body, const std::string& content_type,
              const std::string& accept) {
             const jobs::Prediction reply =
                 interruptibly([&] { return endpoint.predict(body, content_type, accept); });
             return py::make_tuple(py::bytes(reply.body), reply.content_type);
           })
      .def("delete",
           [](const Endpoint& endpoint) { interruptibly([&] { endpoint.delete_endpoint(); }); });
  module.def("deploy", [](const std::string& name, const std::string& job, const py::dict& model,
                          const py::dict& values) {
    const jobs::Deployment deployment{job, struct_of<ModelSource>(model)};
    const auto options = struct_of<jobs::EndpointOptions>(values);
    interruptibly([&] { Endpoint::deploy(name, deployment, options); });
  });
}

void bind_step(py::module_& module) {
  py::class_<Step>(module, "Step")
      .def(py::init([](const py::dict& job, const std::string& package_path,
                       const std::string& job_dir, const py::list& inputs, bool require_success) {
        return Step({struct_of<jobs::JobSpec>(job), package_path, job_dir,
                     json_of(inputs).get<std::vector<jobs::StepInput>>(), require_success});
      }))
      .def("status",
           [](const Step& step) { return object_of(interruptibly([&] { return step.status(); })); })
      .def(
          "dry_run",
          [](const Step& step) { return object_of(interruptibly([&] { return step.dry_run(); })); })
      .def("run", [](const Step& step, bool wait, bool take_over, const py::object& write) {
        const jobs::LogSink sink = sink_of(write);
        return object_of(
            interruptibly([&] { return step.run({.wait = wait, .take_over = take_over}, sink); }));
      });
}

}  // namespace

PYBIND11_MODULE(_jobs, module) {
  translate_errors();
  bind_job(module);
  bind_endpoint(module);
  bind_step(module);
  module.def("home", [] { return jobs::default_home().string(); });
  module.def("unique_name", jobs::unique_name);
  module.def("upload_data", [](const std::string& source, const std::string& folder) {
    return interruptibly([&] { return jobs::upload_data(source, folder); });
  });
}

}  // namespace fitmill::python

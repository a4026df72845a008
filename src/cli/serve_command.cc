#include "cli/serve_command.h"

#include <thread>

#include "cli/model_flags.h"
#include "fitmill/base/log.h"
#include "fitmill/base/signals.h"
#include "fitmill/jobs/endpoint.h"
#include "fitmill/serve/server.h"

namespace fitmill::cli {
namespace {

struct Arguments {
  ModelSource model;
  serve::ServerOptions options;
  std::vector<std::string> settings;
  std::string endpoint;
};

serve::ServerOptions with_settings(serve::ServerOptions options,
                                   const std::vector<std::string>& settings) {
  for (const std::string& assignment : settings) options.settings().assign(assignment);
  return options;
}

void serve_endpoint(const jobs::EndpointHost& endpoint) {
  const jobs::EndpointOptions& given = endpoint.options();
  const auto options =
      with_settings({endpoint.name(), given.host, given.port, given.token}, given.settings);
  serve::Server server(options);
  endpoint.run(server.port(), [&](uint64_t version, const ModelSource& model) {
    return [&server, version,
            loaded = std::make_shared<LoadedModel>(load_model(model, options.call_seconds))] {
      server.swap(version, std::move(*loaded));
    };
  });
}

void serve_model(const Arguments& arguments) {
  if (arguments.model.path.empty())
    throw Error("MODEL is required").with_hint("add --help to see the arguments");
  auto options = with_settings(arguments.options, arguments.settings);
  options.token = own_environment()["FITMILL_TOKEN"];
  serve::Server server(options);
  server.swap(1, load_model(arguments.model, options.call_seconds));
  const bool is_v6 = options.host.contains(':');
  log::info("Serving {} as {} at http://{}:{}", printable(arguments.model.path),
            quote(options.name), is_v6 ? "[" + options.host + "]" : options.host, server.port());
  while (DeferredSignals::pending() == 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
}

}  // namespace

void add_serve(CLI::App& app) {
  const auto arguments = std::make_shared<Arguments>();
  app.add_option("MODEL", arguments->model.path,
                 "A model dir, bundle, ONNX file, SavedModel, script's folder, or a tar.gz of one")
      ->type_name("");
  app.add_option("--name", arguments->options.name,
                 "The model's name in URLs. By default, `model`.")
      ->type_name("NAME");
  add_address_flags(app, arguments->options.host, arguments->options.port, arguments->settings);
  add_model_flags(app, arguments->model);
  // How an endpoint's server is started.
  app.add_option("--endpoint", arguments->endpoint)->group("");
  app.callback([arguments] {
    // It is never destroyed, so a signal ends the server gracefully, and the program with 0.
    static const DeferredSignals kSignals;
    arguments->endpoint.empty() ? serve_model(*arguments)
                                : serve_endpoint(jobs::EndpointHost(arguments->endpoint));
  });
}

}  // namespace fitmill::cli

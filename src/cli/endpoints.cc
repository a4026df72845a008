// The `fitmill-endpoints` program: `fitmill endpoint` and its commands.

#include "cli/commands.h"
#include "cli/guard.h"
#include "cli/job_output.h"
#include "cli/model_flags.h"
#include "fitmill/base/file.h"
#include "fitmill/base/log.h"
#include "fitmill/jobs/endpoint.h"

namespace fitmill::cli {
namespace {

namespace fs = std::filesystem;
using jobs::Endpoint;

struct Arguments {
  std::string name;
  ModelSource model;
  jobs::EndpointOptions options;
  std::string file = "-";
  std::optional<std::string> data;
  std::string content_type;
  std::string accept = "application/json";
  bool json = false;
};

jobs::Deployment deployment_of(const ModelSource& model) {
  const bool is_job =
      std::ranges::contains(jobs::Client().list(), model.path, &jobs::JobSummary::name);
  if (is_job && fs::exists(model.path)) {
    log::info("Taking the job {0}. For the file or folder of that name, write ./{0}", model.path);
  }
  return {is_job ? model.path : "", model};
}

std::string describe(const std::optional<jobs::EndpointVersion>& version) {
  return version ? fmt::format("{} ({})", version->number, printable(version->origin)) : "none";
}

void report(const Endpoint& endpoint, bool json) {
  const jobs::EndpointStatus status = endpoint.status();
  if (json) return print_json(status);
  log::info("{} is serving version {}", status.name, describe(status.current));
  fmt::println("{}", status.url);
}

void deploy(const Arguments& arguments) {
  jobs::EndpointOptions options = arguments.options;
  if (options.backend == "local") options.token = own_environment()["FITMILL_TOKEN"];
  report(Endpoint::deploy(arguments.name, deployment_of(arguments.model), options), arguments.json);
}

void update(const Arguments& arguments) {
  const Endpoint endpoint = Endpoint::attach(arguments.name);
  if (arguments.model.path.empty() &&
      nlohmann::json(arguments.model) != nlohmann::json(ModelSource()))
    throw Error("these flags are for a new version, so name its job or model");
  arguments.model.path.empty() ? endpoint.restart()
                               : endpoint.update(deployment_of(arguments.model));
  report(endpoint, arguments.json);
}

void rollback(const Arguments& arguments) {
  const Endpoint endpoint = Endpoint::attach(arguments.name);
  endpoint.rollback();
  report(endpoint, arguments.json);
}

void list(const Arguments& arguments) {
  const std::vector<jobs::EndpointStatus> all = Endpoint::list();
  if (arguments.json) return print_json(all);
  if (all.empty()) return log::info("There are no endpoints.");
  std::vector<std::vector<std::string>> rows{{"NAME", "STATE", "URL", "VERSION"}};
  for (const jobs::EndpointStatus& one : all)
    rows.push_back({one.name, one.state, one.url, describe(one.current)});
  fmt::println("{}", align_columns(rows));
}

void show(const Arguments& arguments) {
  const jobs::EndpointStatus status = Endpoint::attach(arguments.name).status();
  if (arguments.json) return print_json(status);
  std::vector<std::vector<std::string>> rows{{"url", status.url},
                                             {"version", describe(status.current)},
                                             {"previous", describe(status.previous)}};
  if (status.backend == "local") {
    rows.push_back({"token", status.has_token ? "needed" : "none"});
    rows.push_back({"log", printable(status.log.string())});
  } else {
    rows.push_back({"back end", status.backend});
  }
  fmt::println("{}: {}\n{}", status.name, status.state, align_columns(rows));
}

std::string content_type_of(const fs::path& file) {
  static const std::map<std::string, std::string> kTypes{
      {".csv", "text/csv"},          {".tsv", "text/csv"},
      {".npy", "application/x-npy"}, {".jsonl", "application/jsonlines"},
      {".libsvm", "text/libsvm"},    {".svm", "text/libsvm"}};
  const auto found = kTypes.find(lowercase(file.extension().string()));
  return found == kTypes.end() ? "application/json" : found->second;
}

void invoke(const Arguments& arguments) {
  const Endpoint endpoint = Endpoint::attach(arguments.name);
  const std::string body =
      arguments.data
          ? *arguments.data
          : File(arguments.file == "-" ? "/dev/stdin" : arguments.file).read_all(1 << 30);
  const std::string type =
      arguments.content_type.empty() ? content_type_of(arguments.file) : arguments.content_type;
  const jobs::Prediction prediction = endpoint.predict(body, type, arguments.accept);
  log_to(stdout)(prediction.body);
  if (prediction.content_type == "application/json" && !prediction.body.ends_with('\n'))
    fmt::println("");
}

void remove(const Arguments& arguments) {
  Endpoint::attach(arguments.name).delete_endpoint();
  log::info("Deleted {}", arguments.name);
}

void add_cloud_flags(CLI::App& app, jobs::EndpointOptions& options) {
  const auto add = [&](const char* flag, const char* type, auto& field, const char* help) {
    app.add_option(flag, field, help)
        ->allow_extra_args(false)
        ->type_name(type)
        ->group("FOR SAGEMAKER, WHERE EACH DEFAULTS TO THE JOB'S");
  };
  app.add_option("--backend", options.backend, "`local`, or `sagemaker`")->type_name("NAME");
  app.add_option("--instances", options.instances, "How many machines, on SageMaker")
      ->type_name("N");
  add("--instance-type", "TYPE", options.instance_type, "Such as ml.m5.large");
  add("--role", "ROLE", options.role, "An IAM role's name or ARN");
  add("--region", "NAME", options.region, "Such as eu-west-1");
  add("--image", "IMAGE", options.image, "The container image");
  add("--framework-version", "V", options.framework_version, "With --framework, chooses the image");
  add("--python-version", "V", options.python_version, "Of that image, such as py311");
  add("--subnet", "ID", options.subnets, "A VPC subnet");
  add("--security-group", "ID", options.security_groups, "A VPC security group");
}

void add_commands(CLI::App& parent, Arguments& arguments) {
  const auto command = [&](const char* name, void (*action)(const Arguments&),
                           const char* summary) {
    return parent.add_subcommand(name, summary)->callback([&, action] { action(arguments); });
  };
  const auto with_name = [&](CLI::App* app, const char* flag = "NAME") {
    app->add_option(flag, arguments.name, "The endpoint's name")->required()->type_name("");
    return app;
  };
  const auto with_model = [&](CLI::App* app) {
    add_model_flags(*app, arguments.model);
    add_json_flag(*app, arguments.json);
    return app
        ->add_option("MODEL", arguments.model.path,
                     "A job's name, or a model as `fitmill serve` takes it")
        ->type_name("");
  };

  CLI::App* app =
      with_name(command("deploy", deploy, "Start a server for a job or a model, and print its URL"),
                "--name");
  with_model(app)->required();
  add_address_flags(*app, arguments.options.host, arguments.options.port,
                    arguments.options.settings);
  add_cloud_flags(*app, arguments.options);
  add_json_flag(*command("list", list, "List the endpoints"), arguments.json);
  add_json_flag(*with_name(command("show", show, "Show an endpoint's state, URL and versions")),
                arguments.json);

  app = with_name(command("invoke", invoke, "Send an endpoint some rows, and print its reply"));
  CLI::Option* const file =
      app->add_option("FILE", arguments.file, "The body. By default, standard input")
          ->type_name("");
  app->add_option("-d,--data", arguments.data, "The body itself")
      ->type_name("TEXT")
      ->excludes(file);
  app->add_option("--content-type", arguments.content_type,
                  "By default, as the file's name says, or else JSON")
      ->type_name("TYPE");
  app->add_option("--accept", arguments.accept, "The reply's type. By default, application/json")
      ->type_name("TYPE");

  with_model(with_name(command("update", update,
                               "Swap in another model, or with none start a server that is down")));
  add_json_flag(*with_name(command("rollback", rollback, "Swap back to the previous version")),
                arguments.json);
  with_name(command("delete", remove, "Stop the server, and delete its copies of models"));
}

int run(std::span<char*> words) {
  Arguments arguments;
  CLI::App app("", "fitmill");
  CLI::App& parent = *app.add_subcommand(kEndpoint.name, kEndpoint.summary)->require_subcommand(1);
  add_commands(parent, arguments);
  check_subcommand(parent, words);
  parse_and_run(app, words.size(), words.data());
  return 0;
}

}  // namespace
}  // namespace fitmill::cli

int main(int argc, char** argv) {
  return fitmill::cli::guard([&] { return fitmill::cli::run(std::span(argv, argc)); });
}

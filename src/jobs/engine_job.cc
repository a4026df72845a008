#include "jobs/engine_job.h"

#include "fitmill/base/cores.h"
#include "fitmill/base/descriptor.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/backend.h"
#include "fitmill/storage/uri.h"
#include "jobs/hyperparameters.h"

namespace fitmill::jobs {
namespace {

constexpr const char* kModelDirKey = "train.model_dir";
constexpr const char* kDistributionKey = "cluster.distribution";

const char* setting_of_channel(const std::string& name) {
  if (name == kDefaultChannel || name == "train") return "data.train";
  if (name == "validation") return "data.valid";
  throw Error("the engine takes the inputs `training` and `validation`, but not {}", quote(name));
}

void choose_distribution(JobSpec& spec) {
  if (spec.distribution == "auto" && spec.instances > 1)
    spec.distribution = as_variable(spec.settings.value(kDistributionKey, nlohmann::json("auto")));
  if (spec.distribution == "auto" && spec.instances > 1)
    spec.distribution = backend_named(spec.backend).shares_files() ? "mpi" : "parameter-server";
  if (spec.distribution == "torch" || (spec.distribution == "none" && spec.instances > 1))
    throw Error(
        "the engine's instances train together with `mpi` or `parameter-server`, and not with `{}`",
        spec.distribution);
}

}  // namespace

void resolve_engine_spec(JobSpec& spec) {
  const nlohmann::json given = spec;
  const nlohmann::json blank = JobSpec();
  for (const char* const key : {"module", "dependencies", "exclude", "requirements", "python",
                                "framework", "hyperparameters", "model_dir"}) {
    if (given[key] != blank[key])
      throw Error("{} is for a script, and this job has no entry, so it runs the engine", key);
  }
  choose_distribution(spec);
  if (spec.settings.contains(kModelDirKey)) {
    if (!spec.checkpoint_dir.empty())
      throw Error("{} and checkpoint_dir cannot both be set", kModelDirKey);
    const std::string uri = plain_path(as_variable(spec.settings[kModelDirKey]));
    spec.checkpoint_dir =
        is_remote(uri) ? uri : (std::filesystem::path(spec.source_dir) / uri).string();
    spec.settings.erase(kModelDirKey);
  }
}

void check_with_engine(const Plan& plan) {
  const Descriptor config = Descriptor::in_memory(engine_config(plan, 1));
  const std::string path = "/dev/stdin";
  Command command{engine_command(plan, path), own_environment(), plan.spec.source_dir,
                  config.number()};
  command.arguments.emplace_back("--check");
  for (const Environment* const given : {&plan.spec.env, &plan.secrets}) {
    for (const auto& [name, value] : *given) command.environment[name] = value;
  }
  const auto [exit, output] = run_to_end(command);
  if (exit.code() == 0) return;
  std::string_view message = trim(output);
  for (const std::string& prefix : {std::string("error: "), path + ":1: "}) {
    if (message.starts_with(prefix)) message.remove_prefix(prefix.size());
  }
  throw Error("{}", message.empty() ? "the engine " + exit.describe() : message);
}

std::string engine_config(const Plan& plan, int64_t attempt) {
  nlohmann::json config = plan.spec.settings;
  config[kModelDirKey] = plan.checkpoint_dir;
  config[kDistributionKey] = plan.spec.distribution;
  if (plan.station && plan.station->cores > 0 && plan.station->cores < available_cores())
    config.emplace("train.threads",
                   std::max<int64_t>(1, plan.station->cores /
                                            std::max<int64_t>(1, plan.spec.processes_per_host)));
  for (const auto& [name, channel] : plan.spec.inputs)
    config[setting_of_channel(name)] = {channel.uri};
  // A retry must find the checkpoints of the attempt before it.
  if (attempt > 1) config.erase("train.overwrite");
  return config.dump();
}

std::vector<std::string> engine_command(const Plan& plan, const std::filesystem::path& config) {
  std::vector<std::string> command{own_program("fitmill-engine"), "train", "--config", config};
  command.insert(command.end(), plan.spec.arguments.begin(), plan.spec.arguments.end());
  return command;
}

std::map<std::string, std::string> engine_metrics() {
  return {{"auc", R"([Vv]alidation:? AUC (\S+))"},
          {"log_loss", R"([Vv]alidation.*? log loss (\S+))"},
          {"accuracy", R"([Vv]alidation.*? accuracy (\S+))"},
          {"rmse", R"([Vv]alidation:? RMSE (\S+))"}};
}

}  // namespace fitmill::jobs

#include "jobs/agent/contract.h"

#include <algorithm>

#include "jobs/agent/sandbox.h"
#include "jobs/hyperparameters.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

constexpr const char* kGroup = "homogeneousCluster";

// The toolkit gives these members of SM_TRAINING_ENV a variable each, of the same name.
constexpr std::array kAlsoVariables{"current_host",
                                    "current_instance_group",
                                    "current_instance_group_hosts",
                                    "current_instance_type",
                                    "distribution_instance_groups",
                                    "framework_module",
                                    "hosts",
                                    "input_config_dir",
                                    "input_data_config",
                                    "input_dir",
                                    "instance_groups",
                                    "instance_groups_dict",
                                    "is_hetero",
                                    "log_level",
                                    "model_dir",
                                    "module_dir",
                                    "module_name",
                                    "network_interface_name",
                                    "num_cpus",
                                    "num_gpus",
                                    "num_neurons",
                                    "output_data_dir",
                                    "output_dir",
                                    "output_intermediate_dir",
                                    "resource_config",
                                    "user_entry_point"};

std::string variable_name(const std::string& key) {
  std::string name = "SM_" + key;
  std::ranges::transform(name, name.begin(),
                         [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; });
  return name;
}

// The reserved hyperparameters through which SageMaker's SDK asks for a distribution.
json launch_parameters(const JobSpec& spec) {
  if (spec.distribution == "torch") return {{"sagemaker_torch_distributed_enabled", true}};
  if (spec.distribution == "parameter-server")
    return {{"sagemaker_parameter_server_enabled", true}};
  if (spec.distribution == "mpi") return {{"sagemaker_mpi_enabled", true}};
  return json::object();
}

json input_data_config(const JobSpec& spec) {
  json config = json::object();
  for (const auto& [name, channel] : spec.inputs) {
    config[name] = {{"TrainingInputMode", "File"},
                    {"S3DistributionType", channel.sharded ? "ShardedByS3Key" : "FullyReplicated"},
                    {"RecordWrapperType", "None"}};
    if (!channel.content_type.empty()) config[name]["ContentType"] = channel.content_type;
  }
  return config;
}

Hyperparameters hyperparameters_on(const Plan& plan, const Host& host) {
  JobSpec spec = plan.spec;
  for (json& value : spec.hyperparameters) {
    if (value.is_string()) value = as_visible(host, value);
  }
  spec.hyperparameters.update(launch_parameters(spec));
  // As on SageMaker, since only the first rank saves.
  const bool is_own =
      !plan.model_dir.empty() && spec.model_dir.empty() && spec.distribution == "mpi";
  return {spec, is_own ? (host.visible_root / "model").string() : as_visible(host, plan.model_dir)};
}

json training_env(const Plan& plan, const Host& host, const Hyperparameters& hyperparameters) {
  const JobSpec& spec = plan.spec;
  const std::filesystem::path& root = host.visible_root;
  const std::vector<std::string> hosts = host_names(spec);
  const std::string type = spec.instance_type.empty() ? "local" : spec.instance_type;
  const json group{{"instance_group_name", kGroup}, {"instance_type", type}, {"hosts", hosts}};
  const bool is_distributed = spec.distribution != "none";
  json channels = json::object();
  for (const auto& [name, channel] : spec.inputs) channels[name] = root / "input/data" / name;
  const size_t suffix = plan.kind == EntryKind::kPython ? std::string_view(".py").size() : 0;
  return {
      {"additional_framework_parameters", hyperparameters.reserved},
      {"channel_input_dirs", channels},
      {"current_host", host.name},
      {"current_instance_group", kGroup},
      {"current_instance_group_hosts", hosts},
      {"current_instance_type", type},
      {"distribution_hosts", is_distributed ? json(hosts) : json::array()},
      {"distribution_instance_groups", is_distributed ? json::array({kGroup}) : json::array()},
      {"framework_module", nullptr},
      {"hosts", hosts},
      {"hyperparameters", hyperparameters.values},
      {"input_config_dir", root / "input/config"},
      {"input_data_config", input_data_config(spec)},
      {"input_dir", root / "input"},
      {"instance_groups", json::array({kGroup})},
      {"instance_groups_dict", {{kGroup, group}}},
      {"is_hetero", false},
      {"is_master", host.index == 0},
      {"is_modelparallel_enabled", nullptr},
      {"is_smddpmprun_installed", false},
      {"is_smddprun_installed", false},
      {"job_name", spec.name},
      {"log_level", 20},
      {"master_hostname", hosts.front()},
      {"model_dir", root / "model"},
      {"module_dir", root / "code"},
      {"module_name", plan.entry.substr(0, plan.entry.size() - suffix)},
      {"network_interface_name", host.interface},
      {"num_cpus", host.cores},
      {"num_gpus", host.gpus.size()},
      {"num_neurons", 0},
      {"output_data_dir", root / "output/data"},
      {"output_dir", root / "output"},
      {"output_intermediate_dir", root / "output/intermediate"},
      {"resource_config",
       {{"current_host", host.name},
        {"hosts", hosts},
        {"network_interface_name", host.interface},
        {"current_instance_type", type},
        {"current_group_name", kGroup},
        {"instance_groups", json::array({group})}}},
      {"topology", json::array()},
      {"user_entry_point", plan.entry},
  };
}

}  // namespace

Contract::Contract(const Plan& plan, const Host& host) {
  const Hyperparameters hyperparameters = hyperparameters_on(plan, host);
  arguments = hyperparameters.arguments;
  for (const std::string& argument : plan.spec.arguments)
    arguments.push_back(as_visible(host, argument));

  const json all = training_env(plan, host, hyperparameters);
  const auto set = [&](const std::string& key, const json& value) {
    variables[variable_name(key)] = as_variable(value);
  };
  set("training_env", all);
  for (const char* const key : kAlsoVariables) set(key, all.at(key));
  set("hps", hyperparameters.values);
  set("framework_params", hyperparameters.reserved);
  set("user_args", arguments);
  for (const auto& [name, text] : hyperparameters.variables) set("hp_" + name, text);
  json channels = json::array();
  for (const auto& [name, folder] : all.at("channel_input_dirs").items()) {
    channels.push_back(name);
    set("channel_" + name, folder);
  }
  set("channels", channels);
  set("checkpoint_dir", host.visible_root / "checkpoints");
  variables["TRAINING_JOB_NAME"] = variables["SAGEMAKER_JOB_NAME"] = plan.spec.name;
  variables["CURRENT_HOST"] = host.name;
  variables["SAGEMAKER_BASE_DIR"] = host.visible_root;

  json encoded = hyperparameters.encoded;
  encoded["sagemaker_program"] = json(plan.entry).dump();
  encoded["sagemaker_job_name"] = json(plan.spec.name).dump();
  config_files = {{"hyperparameters.json", encoded},
                  {"inputdataconfig.json", all.at("input_data_config")},
                  {"resourceconfig.json", all.at("resource_config")}};
}

std::string as_visible(const Host& host, const std::string& text) {
  const bool is_inside = (text + '/').starts_with(std::string(kContractRoot) + '/');
  return is_inside ? host.visible_root.string() + text.substr(kContractRoot.size()) : text;
}

}  // namespace fitmill::jobs

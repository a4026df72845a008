#include <cmath>

#include "fitmill/base/text.h"
#include "jobs/cloud/scripts.h"
#include "jobs/hyperparameters.h"
#include "jobs/paths.h"
#include "jobs/sagemaker/images.h"
#include "jobs/sagemaker/training_job.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

// What tells the toolkit how to start the processes, less the prefix `sagemaker_`.
json distribution_parameters(const JobSpec& spec) {
  json parameters = json::object();
  // Chainer's image has names of its own, and uses MPI on several hosts unless it is told not to.
  const bool is_chainer = spec.framework == "chainer";
  if (is_chainer || spec.distribution == "mpi")
    parameters[is_chainer ? "use_mpi" : "mpi_enabled"] = spec.distribution == "mpi";
  if (spec.processes_per_host > 0) {
    parameters[is_chainer ? "process_slots_per_host" : "mpi_num_of_processes_per_host"] =
        spec.processes_per_host;
  }
  if (spec.processes > 0)
    parameters[is_chainer ? "num_processes" : "mpi_num_processes"] = spec.processes;
  if (!spec.mpi_options.empty())
    parameters[is_chainer ? "additional_mpi_options" : "mpi_custom_mpi_options"] = spec.mpi_options;
  if (spec.distribution == "parameter-server") parameters["parameter_server_enabled"] = true;
  if (spec.distribution == "torch")
    parameters.update({{"torch_distributed_enabled", true}, {"instance_type", spec.instance_type}});
  return parameters;
}

json hyperparameters_of(const Plan& plan) {
  const JobSpec& spec = plan.spec;
  json reserved = distribution_parameters(spec);
  reserved.update({{"program", needs_launcher(plan) ? kLauncher : plan.entry},
                   {"submit_directory", source_uri(plan, kSourceArchive)},
                   {"container_log_level", 20},
                   {"job_name", spec.name},
                   {"region", spec.region}});
  if (needs_launcher(plan)) {
    reserved["fitmill_launch"] = {{"entry", plan.entry},
                                  {"module", plan.kind == EntryKind::kModule},
                                  {"arguments", spec.arguments}};
  }
  json all = Hyperparameters(spec, plan.model_dir).encoded;
  for (const auto& [name, value] : reserved.items()) all["sagemaker_" + name] = value.dump();

  constexpr size_t kLongestValue = 2500;
  for (const auto& [name, value] : all.items()) {
    if (value.get<std::string>().size() <= kLongestValue) continue;
    throw Error("SageMaker takes up to {} characters for {}", kLongestValue,
                name == "sagemaker_fitmill_launch" ? "the arguments" : quote(name))
        .with_hint("pass long values in a file, as an input");
  }
  return all;
}

json channel_config(const std::string& name, const Channel& channel) {
  json config{{"ChannelName", name}};
  config["DataSource"]["S3DataSource"] = {
      {"S3DataType", "S3Prefix"},
      {"S3Uri", channel.uri},
      {"S3DataDistributionType", channel.sharded ? "ShardedByS3Key" : "FullyReplicated"}};
  if (!channel.content_type.empty()) config["ContentType"] = channel.content_type;
  return config;
}

int64_t whole_seconds(double seconds) { return static_cast<int64_t>(std::ceil(seconds)); }

}  // namespace

void check_machines(const JobSpec& spec) {
  if (spec.role.empty())
    throw Error("the back end sagemaker needs a --role")
        .with_hint("give an IAM role's name or ARN");
  if (!spec.instance_type.starts_with("ml.")) {
    throw Error("the back end sagemaker needs an --instance-type such as ml.m5.xlarge{}",
                spec.instance_type.empty() ? "" : ", and not " + quote(spec.instance_type));
  }
  if (spec.subnets.empty() != spec.security_groups.empty())
    throw Error("a VPC takes both subnets and security groups")
        .with_hint("give --subnet and --security-group, or neither");
}

void add_vpc(const JobSpec& spec, json& request) {
  if (!spec.subnets.empty())
    request["VpcConfig"] = {{"Subnets", spec.subnets}, {"SecurityGroupIds", spec.security_groups}};
}

bool needs_launcher(const Plan& plan) {
  return plan.kind != EntryKind::kPython || !plan.spec.arguments.empty();
}

json training_request(const Plan& plan) {
  const JobSpec& spec = plan.spec;
  json request{{"TrainingJobName", spec.name},
               {"RoleArn", spec.role},
               {"AlgorithmSpecification",
                {{"TrainingImage", sagemaker_image(spec, ImageUse::kTraining)},
                 {"TrainingInputMode", "File"}}},
               {"HyperParameters", hyperparameters_of(plan)},
               {"OutputDataConfig", {{"S3OutputPath", spec.output}}},
               {"TensorBoardOutputConfig",
                {{"S3OutputPath", spec.output}, {"LocalPath", "/opt/ml/output/tensorboard"}}},
               {"ResourceConfig",
                {{"InstanceType", spec.instance_type},
                 {"InstanceCount", spec.instances},
                 {"VolumeSizeInGB", spec.volume_size}}},
               {"StoppingCondition", {{"MaxRuntimeInSeconds", whole_seconds(spec.time_limit)}}}};
  for (const auto& [name, channel] : spec.inputs)
    request["InputDataConfig"].push_back(channel_config(name, channel));
  for (const auto& [name, pattern] : spec.metrics) {
    request["AlgorithmSpecification"]["MetricDefinitions"].push_back(
        {{"Name", name}, {"Regex", pattern}});
  }
  for (const auto& [key, value] : tags_of(spec))
    request["Tags"].push_back({{"Key", key}, {"Value", value}});
  request["Environment"] = spec.env;
  request["Environment"][kCheckpointVariable] = "/opt/ml/checkpoints";
  add_vpc(spec, request);
  if (!spec.volume_kms_key.empty())
    request["ResourceConfig"]["VolumeKmsKeyId"] = spec.volume_kms_key;
  if (!spec.output_kms_key.empty()) request["OutputDataConfig"]["KmsKeyId"] = spec.output_kms_key;
  request["CheckpointConfig"]["S3Uri"] = remote_checkpoint_dir(spec);
  if (spec.spot) {
    request["EnableManagedSpotTraining"] = true;
    request["StoppingCondition"]["MaxWaitTimeInSeconds"] = whole_seconds(spec.max_wait);
  }
  return request;
}

}  // namespace fitmill::jobs

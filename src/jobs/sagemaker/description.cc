#include "fitmill/base/text.h"
#include "jobs/cloud/cloud_backend.h"
#include "jobs/cloud/scripts.h"
#include "jobs/sagemaker/images.h"
#include "jobs/sagemaker/training_job.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

// Removes a hyperparameter that stands for a field of the spec, and gives it to that field.
template <class Field>
void take_reserved(JobSpec& spec, const std::string& name, Field& field) {
  const auto found = spec.hyperparameters.find("sagemaker_" + name);
  if (found == spec.hyperparameters.end()) return;
  try {
    found->get_to(field);
    spec.hyperparameters.erase(found);
  } catch (const json::type_error&) {  // NOLINT(bugprone-empty-catch): it stays as it was given.
  }
}

void read_distribution(JobSpec& spec) {
  spec.distribution = "none";
  bool uses_mpi = spec.framework == "chainer" && spec.instances > 1;
  bool uses_servers = false;
  bool uses_torch = false;
  for (const char* const name : {"mpi_enabled", "use_mpi"}) take_reserved(spec, name, uses_mpi);
  take_reserved(spec, "parameter_server_enabled", uses_servers);
  take_reserved(spec, "torch_distributed_enabled", uses_torch);
  if (uses_torch) spec.distribution = "torch";
  if (uses_mpi) spec.distribution = "mpi";
  if (uses_servers) spec.distribution = "parameter-server";
  for (const char* const name : {"mpi_num_of_processes_per_host", "process_slots_per_host"})
    take_reserved(spec, name, spec.processes_per_host);
  for (const char* const name : {"mpi_num_processes", "num_processes"})
    take_reserved(spec, name, spec.processes);
  for (const char* const name : {"mpi_custom_mpi_options", "additional_mpi_options"})
    take_reserved(spec, name, spec.mpi_options);
}

void read_hyperparameters(const json& encoded, JobSpec& spec) {
  for (const auto& [name, text] : encoded.items()) {
    // As the toolkit does, this keeps text that is not JSON.
    const json value = json::parse(text.get<std::string>(), nullptr, false);
    spec.hyperparameters[name] = value.is_discarded() ? text : value;
  }
  take_reserved(spec, "program", spec.entry);
  take_reserved(spec, "submit_directory", spec.source_dir);
  read_distribution(spec);
  json launch = json::object();
  take_reserved(spec, "fitmill_launch", launch);
  spec.entry = launch.value("entry", spec.entry);
  spec.module = launch.value("module", false);
  spec.arguments = launch.value("arguments", spec.arguments);
  // An algorithm that is all in its image has no entry, and yet is not Fitmill's engine.
  if (spec.entry.empty()) spec.entry = "train";
  for (const char* const name : {"container_log_level", "job_name", "region", "instance_type"})
    spec.hyperparameters.erase(fmt::format("sagemaker_{}", name));
  if (const json model_dir = spec.hyperparameters.value("model_dir", json());
      model_dir.is_string()) {
    spec.model_dir = model_dir;
    spec.hyperparameters.erase("model_dir");
  }
}

}  // namespace

JobSpec spec_of_training_job(const json& description) {
  const auto at = [&](const char* path, const auto& otherwise) {
    return description.value(json::json_pointer(path), otherwise);
  };
  const std::string none;
  JobSpec spec{.name = description.at("TrainingJobName"), .backend = "sagemaker"};
  spec.role = at("/RoleArn", none);
  spec.image = at("/AlgorithmSpecification/TrainingImage", none);
  read_image_name(spec);
  spec.instance_type = at("/ResourceConfig/InstanceType", none);
  spec.instances = std::max<int64_t>(1, at("/ResourceConfig/InstanceCount", spec.instances));
  spec.volume_size = at("/ResourceConfig/VolumeSizeInGB", spec.volume_size);
  spec.volume_kms_key = at("/ResourceConfig/VolumeKmsKeyId", none);
  spec.output = at("/OutputDataConfig/S3OutputPath", none);
  spec.output_kms_key = at("/OutputDataConfig/KmsKeyId", none);
  spec.checkpoint_dir = at("/CheckpointConfig/S3Uri", none);
  spec.subnets = at("/VpcConfig/Subnets", spec.subnets);
  spec.security_groups = at("/VpcConfig/SecurityGroupIds", spec.security_groups);
  spec.time_limit = at("/StoppingCondition/MaxRuntimeInSeconds", spec.time_limit);
  spec.max_wait = at("/StoppingCondition/MaxWaitTimeInSeconds", spec.max_wait);
  spec.spot = at("/EnableManagedSpotTraining", spec.spot);
  spec.env = at("/Environment", spec.env);
  spec.env.erase(kCheckpointVariable);
  for (const json& metric : at("/AlgorithmSpecification/MetricDefinitions", json::array()))
    spec.metrics[metric.at("Name")] = metric.at("Regex");
  for (const json& channel : at("/InputDataConfig", json::array())) {
    const json source = channel.value("/DataSource/S3DataSource"_json_pointer, json::object());
    spec.inputs[channel.at("ChannelName")] = {
        source.value("S3Uri", ""), source.value("S3DataDistributionType", "") == "ShardedByS3Key",
        channel.value("ContentType", "")};
  }
  read_hyperparameters(at("/HyperParameters", json::object()), spec);
  return spec;
}

JobStatus status_of_training_job(const json& description) {
  const std::string state = description.at("TrainingJobStatus");
  const std::string detail = description.value("SecondaryStatus", "");
  JobStatus status;
  for (const json& metric : description.value("FinalMetricDataList", json::array()))
    status.metrics[metric.at("MetricName")] = metric.at("Value");
  if (state == "Completed") {
    status.state = State::kCompleted;
  } else if (state == "Failed") {
    status.state = State::kFailed;
    status.reason = description.value("FailureReason", "SageMaker gives no reason");
  } else if (state == "Stopped") {
    status.state = State::kStopped;
    status.reason = "it was told to stop";
    if (detail == "MaxRuntimeExceeded") status.reason = "it reached its time limit";
    if (detail == "MaxWaitTimeExceeded") status.reason = "it reached its max_wait";
  } else {
    const bool has_started = detail == "Training" || detail == "Uploading";
    status.state = has_started ? State::kRunning : State::kStarting;
    if (state != "InProgress") status.state = State::kStopping;
    status.phase = lowercase(detail);
    return status;
  }
  status.ended = time_in(description, description.contains("TrainingEndTime") ? "TrainingEndTime"
                                                                              : "LastModifiedTime");
  if (status.state != State::kFailed)
    status.model_data = description.value("/ModelArtifacts/S3ModelArtifacts"_json_pointer, "");
  return status;
}

}  // namespace fitmill::jobs

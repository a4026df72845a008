#include "fitmill/jobs/spec.h"

#include "jobs/hyperparameters.h"
#include "jobs/limits.h"

namespace fitmill::jobs {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Channel, uri, sharded, content_type)

Settings JobSpec::fields() {
  Settings keys;
  keys.add("name", name, "Letters, digits and inner hyphens. By default, one is made up.");
  keys.add("entry", entry, "A .py or .sh file, a module or a program.");
  keys.add("module", module, "The entry is an installed module, for `python -m`.");
  keys.add("source_dir", source_dir, "The folder to snapshot. By default, the entry alone.");
  keys.add("dependencies", dependencies, "Files and folders to put at the top of the snapshot.");
  keys.add("exclude", exclude, "Glob patterns of names or paths to leave out of the snapshot.");
  keys.add("requirements", requirements,
           "A pip file in the source dir, or `none`. By default, requirements.txt if it is there.");
  keys.add("python", python, "The interpreter. By default, python3 on the PATH.");
  keys.add("framework", framework,
           "Such as `tensorflow`, `pytorch` or `chainer`. By default, as the image's name or the "
           "entry's imports say.");
  keys.add("arguments", arguments, "These follow the hyperparameters, as they are.");
  keys.add("secrets", secrets, "Variables of the environment to treat as secret.");

  keys.add("instances", instances, "How many hosts.").between(1, 64);
  keys.add("distribution", distribution,
           "On several hosts, `auto` is `mpi` for Chainer and the engine, or for the engine on "
           "Kubernetes `parameter-server`. Else it is `none`.")
      .one_of({"auto", "none", "mpi", "parameter-server", "torch"});
  keys.add("processes_per_host", processes_per_host,
           "For `mpi` and `torch`. By default, one for each GPU, or one.")
      .between(0, kMostProcesses);
  keys.add("processes", processes, "For `mpi`: how many in all. By default, as many as fit.")
      .between(0, kMostProcesses);
  keys.add("mpi_options", mpi_options, "More options for mpirun, such as `-x NCCL_DEBUG=INFO`.");

  keys.add("output", output, "Outputs go in a folder of the job's name here.");
  keys.add("checkpoint_dir", checkpoint_dir,
           "Shared by hosts and attempts. By default, `checkpoints` among the outputs.");
  keys.add("model_dir", model_dir,
           "Passed as `--model_dir`, unless `none`. TensorFlow's default is `model` among the "
           "outputs.");

  keys.add("time_limit", time_limit,
           "Stop after this many seconds, over all attempts. 0 is never.");
  keys.add("grace", grace, "Seconds between SIGTERM and SIGKILL when the job is stopped.");
  keys.add("retries", retries, "How often to start again after a failure.").between(0, 100);

  keys.add(
      "backend", backend,
      "Where to run: `local`, `slurm`, `kubernetes`, or for a script `sagemaker` or `vertex`.");
  keys.add("isolation", isolation,
           "`auto` gives each host a private /opt/ml and host name where the system allows.")
      .one_of({"auto", "off"});
  keys.add("instance_type", instance_type,
           "A cloud's kind of machine, such as `ml.m5.xlarge` or `n1-standard-8`.");
  keys.add("image", image, "The container image, for `kubernetes` or a cloud.");
  keys.add("role", role, "The IAM role on SageMaker, or the service account on Vertex AI.");
  keys.add("framework_version", framework_version,
           "With the framework, this chooses a cloud's image.");

  keys.add("cpus", cpus, "Cores for each host of a cluster. On Slurm, 0 takes whole nodes.")
      .between(0, 1e6);
  keys.add("gpus", gpus, "GPUs for each host of a cluster.").between(0, 1e3);
  keys.add("memory", memory, "GiB for each host of a cluster. 0 leaves it to the scheduler.")
      .between(0, 1e6);
  keys.add("partition", partition, "Slurm's partition.");
  keys.add("account", account, "Slurm's account.");
  keys.add("sbatch_options", sbatch_options, "More options for sbatch, such as `--qos=high`.");
  keys.add("namespace", space, "Kubernetes' namespace. By default, that of kubectl's context.");
  keys.add("pod_template", pod_template,
           "A YAML file with the `metadata` and `spec` that each pod starts from.");

  keys.add("region", region,
           "The cloud's region. By default, the one that its own tools are set to.");
  keys.add("python_version", python_version, "Of a cloud's image, such as `py311` or `3.11`.");
  keys.add("subnets", subnets, "SageMaker's VPC subnets.");
  keys.add("security_groups", security_groups, "SageMaker's VPC security groups.");
  keys.add("volume_size", volume_size, "GiB of disk for each host in a cloud. 0 is the default.")
      .between(0, 65536);
  keys.add("volume_kms_key", volume_kms_key, "The KMS key that encrypts a cloud host's disk.");
  keys.add("output_kms_key", output_kms_key, "The KMS key that encrypts SageMaker's outputs.");
  keys.add("tags", tags, "KEY=VALUE: SageMaker's tags, or Vertex AI's labels.");
  keys.add("spot", spot, "Use a cloud's spare machines, which it may take back.");
  keys.add("max_wait", max_wait,
           "For SageMaker's spot: seconds of waiting and running in all. By default, twice the "
           "time limit.");
  keys.add("project", project, "The Google Cloud project. By default, gcloud's.");
  keys.add(
      "scale_tier", scale_tier,
      "For Vertex AI: `basic`, `basic-gpu`, `basic-tpu`, `standard-1`, `premium-1` or `custom`.");
  keys.add("vertex_config", vertex_config,
           "A YAML or JSON file with the CustomJobSpec to start from.");
  return keys;
}

void JobSpec::set_hyperparameter_text(const std::string& key, const std::string& text) {
  // Most text, such as 3 or adam, is just how the toolkit spells some typed value.
  const nlohmann::json value = value_of_text(text);
  if (!value.is_structured() && as_argument(value) == text && as_variable(value) == text) {
    hyperparameters[key] = value;
    verbatim.erase(key);
  } else {
    hyperparameters[key] = text;
    verbatim.insert(key);
  }
}

void to_json(nlohmann::json& json, const JobSpec& spec) {
  json = JobSpec(spec).fields().to_json();
  json["settings"] = spec.settings;
  json["inputs"] = spec.inputs;
  json["hyperparameters"] = spec.hyperparameters;
  json["verbatim"] = spec.verbatim;
  json["env"] = spec.env;
  json["metrics"] = spec.metrics;
}

void from_json(const nlohmann::json& json, JobSpec& spec) {
  spec.fields().restore(json);
  spec.settings = json.at("settings");
  json.at("inputs").get_to(spec.inputs);
  spec.hyperparameters = json.at("hyperparameters");
  json.at("verbatim").get_to(spec.verbatim);
  json.at("env").get_to(spec.env);
  json.at("metrics").get_to(spec.metrics);
}

}  // namespace fitmill::jobs

#include "jobs/vertex/custom_job.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "fitmill/base/text.h"
#include "fitmill/storage/uri.h"
#include "jobs/cloud/cloud_backend.h"
#include "jobs/cloud/scripts.h"
#include "jobs/hyperparameters.h"
#include "jobs/paths.h"
#include "jobs/vertex/pools.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

constexpr const char* kLaunchVariable = "FITMILL_LAUNCH";
constexpr std::string_view kChannelPrefix = "SM_CHANNEL_";

// Vertex AI mounts every bucket below /gcs.
std::string mounted(const std::string& uri) { return "/gcs/" + uri.substr(sizeof("gs:/")); }
std::string unmounted(const std::string& path) {
  return path.starts_with("/gcs/") ? "gs://" + path.substr(sizeof("/gcs")) : path;
}

// A variable's name there must be one of C's.
std::string channel_variable(const std::string& name) {
  std::string variable(kChannelPrefix);
  for (const unsigned char c : name)
    variable += std::isalnum(c) != 0 ? static_cast<char>(std::toupper(c)) : '_';
  return variable;
}

Environment container_variables(const Plan& plan) {
  const JobSpec& spec = plan.spec;
  const std::string outputs = mounted(below(spec.output, spec.name));
  const json launch{{"entry", plan.entry},
                    {"module", plan.kind == EntryKind::kModule},
                    {"archive", mounted(source_uri(plan, kCodeArchive))},
                    {"requirements", spec.has_requirements() ? spec.requirements : ""}};
  Environment variables = spec.env;
  variables[kLaunchVariable] = launch.dump();
  variables["SM_HPS"] = as_variable(Hyperparameters(spec, plan.model_dir).values);
  variables["SM_MODEL_DIR"] = outputs + "/model";
  variables["SM_OUTPUT_DATA_DIR"] = outputs + "/output";
  variables[kCheckpointVariable] = mounted(remote_checkpoint_dir(spec));
  for (const auto& [name, channel] : spec.inputs) {
    if (channel.sharded) throw Error("Vertex AI does not shard the input {}", quote(name));
    if (!variables.emplace(channel_variable(name), mounted(channel.uri)).second)
      throw Error("the input {} would be a second {}", quote(name), channel_variable(name));
  }
  return variables;
}

// A pool of the config file may have its own image and more variables.
void fill_pool(const Plan& plan, const json& pools, json& pool) {
  const JobSpec& spec = plan.spec;
  if (pool.contains("pythonPackageSpec"))
    throw Error(Location{spec.vertex_config},
                "the job's entry takes the place of pythonPackageSpec");
  json& container = pool["containerSpec"];
  if (!spec.image.empty() || !container.contains("imageUri"))
    container["imageUri"] = vertex_image(spec, pools);
  container["command"] = json::array(
      {spec.python.empty() ? "python3" : spec.python, mounted(source_uri(plan, kLauncher))});
  container["args"] = Hyperparameters(spec, plan.model_dir).arguments;
  for (const std::string& argument : spec.arguments) container["args"].push_back(argument);
  for (const auto& [name, value] : container_variables(plan))
    container["env"].push_back({{"name", name}, {"value", value}});
  if (spec.volume_size > 0) pool["diskSpec"]["bootDiskSizeGb"] = spec.volume_size;
}

json labels_of(const Plan& plan) {
  json labels{{kJobLabel, plan.id}};
  for (const auto& [key, value] : tags_of(plan.spec)) {
    static const RE2 kLabel(R"([\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\d_-]{0,62}=[\p{Ll}\p{Lo}\d_-]{0,63})");
    const std::string label = fmt::format("{}={}", key, value);
    if (!RE2::FullMatch(label, kLabel) || !labels.emplace(key, value).second)
      throw Error("{} cannot be a label on Vertex AI", quote(label))
          .with_hint("use small letters, digits, hyphens and underscores");
  }
  return labels;
}

// Undoes `container_variables`, and takes the hyperparameters out of the arguments.
void read_launch(JobSpec& spec) {
  const json launch = json::parse(spec.env.at(kLaunchVariable));
  spec.entry = launch.at("entry");
  spec.module = launch.at("module");
  spec.requirements = launch.at("requirements");
  spec.source_dir = unmounted(launch.at("archive"));
  spec.hyperparameters = json::parse(spec.env.at("SM_HPS"));
  spec.checkpoint_dir = unmounted(spec.env[kCheckpointVariable]);
  const auto passed = std::min(2 * spec.hyperparameters.size(), spec.arguments.size());
  spec.arguments.erase(spec.arguments.begin(), spec.arguments.begin() + passed);
  for (const char* const name :
       {kLaunchVariable, "SM_HPS", "SM_MODEL_DIR", "SM_OUTPUT_DATA_DIR", kCheckpointVariable})
    spec.env.erase(name);
  for (const auto& [name, value] : Environment(spec.env)) {
    if (!name.starts_with(kChannelPrefix)) continue;
    spec.inputs[lowercase(name.substr(kChannelPrefix.size()))].uri = unmounted(value);
    spec.env.erase(name);
  }
}

void read_program(const json& pool, JobSpec& spec) {
  spec.module = pool.contains("pythonPackageSpec");
  const json program =
      pool.value(spec.module ? "pythonPackageSpec" : "containerSpec", json::object());
  spec.image = program.value(spec.module ? "executorImageUri" : "imageUri", "");
  spec.entry = program.value("pythonModule", program.value("/command/0"_json_pointer, spec.image));
  spec.arguments = program.value("args", spec.arguments);
  for (const json& variable : program.value("env", json::array()))
    spec.env[variable.at("name")] = variable.value("value", "");
  if (spec.env.contains(kLaunchVariable)) return read_launch(spec);
  if (const auto command = program.value("command", std::vector<std::string>()); !command.empty())
    spec.arguments.insert(spec.arguments.begin(), command.begin() + 1, command.end());
}

}  // namespace

json custom_job(const Plan& plan) {
  JobSpec spec = plan.spec;
  json job_spec = vertex_machines(spec);
  const json pools = job_spec["workerPoolSpecs"];
  if (spec.distribution == "parameter-server" && (pools.size() < 3 || pools[2].empty())) {
    throw Error("on Vertex AI, parameter servers are the third worker pool")
        .with_hint("choose the --scale-tier standard-1 or premium-1, or give a --vertex-config");
  }
  for (json& pool : job_spec["workerPoolSpecs"]) {
    if (!pool.empty()) fill_pool(plan, pools, pool);
  }
  job_spec["baseOutputDirectory"] = {{"outputUriPrefix", below(spec.output, spec.name)}};
  if (!spec.role.empty()) job_spec["serviceAccount"] = spec.role;
  if (spec.spot) job_spec["scheduling"]["strategy"] = "SPOT";
  if (spec.time_limit > 0)
    job_spec["scheduling"]["timeout"] = fmt::format("{:.0f}s", std::ceil(spec.time_limit));
  json job{{"displayName", spec.name}, {"labels", labels_of(plan)}, {"jobSpec", job_spec}};
  if (!spec.volume_kms_key.empty()) job["encryptionSpec"]["kmsKeyName"] = spec.volume_kms_key;
  return job;
}

JobSpec spec_of_custom_job(const json& job) {
  const json& job_spec = job.at("jobSpec");
  const json& pools = job_spec.at("workerPoolSpecs");
  JobSpec spec{.name = job.at("displayName"), .distribution = "none", .backend = "vertex"};
  read_program(pools.at(0), spec);
  spec.instances = instances_in(pools);
  spec.instance_type = pools[0].value("/machineSpec/machineType"_json_pointer, "");
  if (pools[0].value("/machineSpec/acceleratorType"_json_pointer, "").starts_with("NVIDIA"))
    spec.gpus = pools[0].value("/machineSpec/acceleratorCount"_json_pointer, 0);
  spec.volume_size = pools[0].value("/diskSpec/bootDiskSizeGb"_json_pointer, 0);
  spec.volume_kms_key = job.value("/encryptionSpec/kmsKeyName"_json_pointer, "");
  spec.role = job_spec.value("serviceAccount", "");
  spec.spot = job_spec.value("/scheduling/strategy"_json_pointer, "") == "SPOT";
  const std::string timeout = job_spec.value("/scheduling/timeout"_json_pointer, "");
  spec.time_limit = parse<double>(timeout.substr(0, timeout.find('s'))).value_or(0);
  spec.output = job_spec.value("/baseOutputDirectory/outputUriPrefix"_json_pointer, "");
  if (spec.output.ends_with("/" + spec.name)) spec.output.erase(spec.output.rfind('/'));
  for (const auto& [key, value] : job.value("labels", Environment())) {
    if (key != kJobLabel) spec.tags.push_back(fmt::format("{}={}", key, value));
  }
  return spec;
}

JobStatus status_of_custom_job(const json& job) {
  static const std::map<std::string, State> kStates{
      {"running", State::kRunning},     {"updating", State::kRunning},
      {"paused", State::kRunning},      {"cancelling", State::kStopping},
      {"succeeded", State::kCompleted}, {"failed", State::kFailed},
      {"expired", State::kFailed},      {"partially_succeeded", State::kFailed},
      {"cancelled", State::kStopped}};
  const std::string word =
      lowercase(job.value("state", "JOB_STATE_UNSPECIFIED")).substr(sizeof("JOB_STATE"));
  JobStatus status{.state = kStates.contains(word) ? kStates.at(word) : State::kStarting};
  if (!is_final(status.state)) {
    if (word != name_of(status.state)) status.phase = word;
    return status;
  }
  status.ended = time_in(job, job.contains("endTime") ? "endTime" : "updateTime");
  const std::string base =
      job.value("/jobSpec/baseOutputDirectory/outputUriPrefix"_json_pointer, "");
  if (status.state != State::kCompleted) {
    status.reason = job.value("/error/message"_json_pointer, "Vertex AI says: " + word);
  } else if (!base.empty()) {
    status.model_data = below(base, "model");
  }
  return status;
}

}  // namespace fitmill::jobs

#include "jobs/vertex/pools.h"

#include <algorithm>

#include "fitmill/base/text.h"
#include "jobs/cloud/scripts.h"
#include "jobs/hyperparameters.h"
#include "jobs/yaml_file.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

constexpr const char* kDefaultMachine = "n1-standard-4";
// AI Platform's K80 is retired.
constexpr const char* kDefaultGpu = "NVIDIA_TESLA_T4";

// An empty pool keeps the place of a role that has no replicas.
json pool_of(const std::string& machine, int64_t replicas, const char* accelerator = "",
             int64_t accelerators = 0) {
  if (replicas == 0) return json::object();
  json pool{{"machineSpec", {{"machineType", machine}}}, {"replicaCount", replicas}};
  if (accelerators > 0) {
    pool["machineSpec"].update(
        {{"acceleratorType", accelerator}, {"acceleratorCount", accelerators}});
  }
  return pool;
}

// JSON's form of a 64-bit number may be text.
int64_t count_at(const json& object, const char* key) {
  const std::string text = as_variable(object.value(key, json(0)));
  const auto count = parse<int64_t>(text);
  if (!count || *count < 0) throw Error("{}: expected a count, got {}", key, quote(text));
  return *count;
}

// By position: the primary, the workers and the parameter servers.
json pools_of_tier(const std::string& tier) {
  static const std::map<std::string, std::vector<json>> kTiers{
      {"basic", {pool_of(kDefaultMachine, 1)}},
      {"basic-gpu", {pool_of("n1-standard-8", 1, kDefaultGpu, 1)}},
      {"basic-tpu", {pool_of("cloud-tpu", 1, "TPU_V2", 8)}},
      {"standard-1",
       {pool_of("n1-standard-8", 1), pool_of("n1-standard-8", 4), pool_of(kDefaultMachine, 3)}},
      {"premium-1",
       {pool_of("n1-highcpu-16", 1), pool_of("n1-highcpu-16", 19), pool_of("n1-highmem-8", 11)}}};
  if (kTiers.contains(tier)) return kTiers.at(tier);
  throw Error("there is no scale tier {}", quote(tier))
      .with_hint("choose basic, basic-gpu, basic-tpu, standard-1, premium-1 or custom");
}

json pools_of_instances(const JobSpec& spec) {
  const std::string machine = spec.instance_type.empty() ? kDefaultMachine : spec.instance_type;
  if (!machine.contains('-') || machine.contains('.'))
    throw Error("{} is not a machine type of Google's, such as n1-standard-8", quote(machine));
  if (spec.gpus > 0 && !machine.starts_with("n1-"))
    throw Error("--gpus adds T4s, which only n1 machines take, and not {}", quote(machine))
        .with_hint("give other accelerators in the workerPoolSpecs of a --vertex-config");
  return json::array({pool_of(machine, 1, kDefaultGpu, spec.gpus),
                      pool_of(machine, spec.instances - 1, kDefaultGpu, spec.gpus)});
}

// Google's JSON takes a field's name in either form, and what is merged must use one.
json in_camel_case(const json& value) {
  if (!value.is_structured()) return value;
  json result = value.is_array() ? json::array() : json::object();
  for (const auto& [given, item] : value.items()) {
    std::string key = given;
    for (size_t at = 0; (at = key.find('_', at)) < key.size() - 1;)
      key.replace(at, 2, 1, static_cast<char>(std::toupper(key[at + 1])));
    value.is_array() ? result.push_back(in_camel_case(item))
                     : (void)(result[key] = in_camel_case(item));
  }
  return result;
}

// AI Platform's file. Returns a CustomJobSpec.
json read_training_input(json input, JobSpec& spec) {
  const auto take = [&](const std::string& key) {
    const json value = input.value(key, json(""));
    if (!value.is_string()) throw Error("{} must be text", key).with_hint("put it in quotes");
    input.erase(key);
    return value.get<std::string>();
  };
  for (const auto& [key, field] : {std::pair{"scaleTier", &spec.scale_tier},
                                   {"region", &spec.region},
                                   {"runtimeVersion", &spec.framework_version},
                                   {"pythonVersion", &spec.python_version},
                                   {"serviceAccount", &spec.role}}) {
    if (const std::string value = take(key); field->empty()) *field = value;
  }
  json pools = json::array();
  for (const std::string role : {"master", "worker", "parameterServer"}) {
    const std::string machine = take(role + "Type");
    const int64_t count =
        role == "master" ? int64_t{!machine.empty()} : count_at(input, (role + "Count").c_str());
    input.erase(role + "Count");
    if (count > 0 && !machine.contains('-'))
      throw Error("{}Type must be a machine type such as n1-standard-8, and is {}", role,
                  quote(machine));
    pools.push_back(pool_of(machine, count));
  }
  if (!input.empty())
    throw Error("{} is not read from trainingInput", quote(input.begin().key()))
        .with_hint("write the file as Vertex AI's CustomJobSpec");
  return std::ranges::all_of(pools, &json::empty) ? json::object()
                                                  : json{{"workerPoolSpecs", pools}};
}

json read_vertex_config(JobSpec& spec) {
  if (spec.vertex_config.empty()) return json::object();
  json config = in_camel_case(read_yaml_file(spec.vertex_config, "network: NAME"));
  try {
    if (!config.contains("trainingInput")) return config;
    if (config.size() > 1) throw Error("nothing is read beside trainingInput");
    return read_training_input(config["trainingInput"], spec);
  } catch (const Error& error) {
    throw error.at(Location{spec.vertex_config});
  }
}

}  // namespace

int64_t instances_in(const json& pools) {
  return 1 + (pools.size() > 1 ? count_at(pools[1], "replicaCount") : 0);
}

json vertex_machines(JobSpec& spec) {
  json job = read_vertex_config(spec);
  spec.scale_tier = lowercase(spec.scale_tier);
  std::ranges::replace(spec.scale_tier, '_', '-');
  const bool by_tier = !spec.scale_tier.empty() && spec.scale_tier != "custom";
  const bool by_file = job.contains("workerPoolSpecs");
  const bool by_flags = !spec.instance_type.empty() || spec.gpus > 0;
  if (int{by_tier} + int{by_file} + int{by_flags} > 1) {
    throw Error("the machines are given in more than one way")
        .with_hint("give a --scale-tier, an --instance-type, or the pools of a --vertex-config");
  }
  if (spec.scale_tier == "custom" && !by_file && !by_flags) {
    throw Error("the scale tier `custom` needs machines")
        .with_hint("give an --instance-type, or the pools of a --vertex-config");
  }
  json& pools = job["workerPoolSpecs"];
  if (!by_file) pools = by_tier ? pools_of_tier(spec.scale_tier) : pools_of_instances(spec);
  if (!pools.is_array() || pools.empty() || pools[0].empty())
    throw Error(Location{spec.vertex_config}, "the first pool, or masterType, must have a machine");
  while (pools.back().empty()) pools.erase(pools.size() - 1);
  const int64_t instances = instances_in(pools);
  if (spec.instances != 1 && spec.instances != instances)
    throw Error("the pools have {} instances, and not {}", instances, spec.instances)
        .with_hint("leave out --instances");
  spec.instances = instances;
  return job;
}

std::string vertex_image(const JobSpec& spec, const json& pools) {
  if (!spec.image.empty()) return spec.image;
  // AI Platform's runtime versions were TensorFlow's.
  const bool is_torch = spec.framework == "pytorch";
  if (spec.framework_version.empty() ||
      (!is_torch && !spec.framework.empty() && spec.framework != "tensorflow")) {
    throw Error("the back end vertex needs an image")
        .with_hint("give the --framework-version of TensorFlow or PyTorch, or --image");
  }
  const std::string accelerator = pools[0].value("/machineSpec/acceleratorType"_json_pointer, "");
  const bool has_tpu = accelerator.starts_with("TPU");
  std::string kind = has_tpu ? "tf-tpu" : "tf-cpu";
  if (is_torch) kind = "pytorch-xla";
  if (accelerator.starts_with("NVIDIA")) kind = is_torch ? "pytorch-gpu" : "tf-gpu";

  // The names of the images that have Python 3.7 do not say so.
  const MinorVersion version = minor_version(spec.framework_version);
  std::string python =
      version >= (is_torch ? MinorVersion{1, 13} : MinorVersion{2, 12}) ? "py310" : "py37";
  if (!spec.python_version.empty()) python = python_tag(spec.python_version);
  const std::string ending =
      python == "py37" ? "" : (kind == "tf-tpu" ? ".cp" : ".py") + python.substr(2);
  const std::string continent = spec.region.substr(0, spec.region.find('-'));
  return fmt::format("{}-docker.pkg.dev/vertex-ai/training/{}.{}-{}{}:latest",
                     continent == "europe" || continent == "asia" ? continent : "us", kind,
                     version.first, version.second, ending);
}

}  // namespace fitmill::jobs

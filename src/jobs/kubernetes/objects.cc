#include "jobs/kubernetes/objects.h"

#include <algorithm>
#include <cmath>

#include "fitmill/base/text.h"
#include "fitmill/storage/uri.h"
#include "jobs/yaml_file.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

constexpr const char* kIdLabel = "fitmill/id";
constexpr int kSecondsKept = 7 * 24 * 3600;

json metadata_of(const Plan& plan) {
  return {{"name", object_name(plan)},
          {"labels", {{kIdLabel, plan.id}, {"fitmill/job", plan.spec.name}}}};
}

json read_template(const std::string& path) {
  if (path.empty()) return json::object();
  json pod = read_yaml_file(path, "spec: {nodeSelector: {pool: training}}");
  pod.erase("apiVersion");
  pod.erase("kind");
  return pod;
}

void fill_in(const Plan& plan, json& pod) {
  const JobSpec& spec = plan.spec;
  pod["metadata"]["labels"].update(metadata_of(plan)["labels"]);
  json& settings = pod["spec"];
  settings.update(
      {{"restartPolicy", "Never"},
       {"subdomain", object_name(plan)},
       {"terminationGracePeriodSeconds", static_cast<int64_t>(std::ceil(spec.grace)) + 30}});
  settings["volumes"].push_back(
      {{"name", "fitmill-plan"}, {"secret", {{"secretName", object_name(plan)}}}});
  settings["volumes"].push_back({{"name", "fitmill-home"}, {"emptyDir", json::object()}});

  json& container = settings["containers"][0];
  container["name"] = kContainer;
  if (!spec.image.empty()) container["image"] = spec.image;
  if (!container.contains("image"))
    throw Error("the back end kubernetes needs an --image")
        .with_hint("build one on Fitmill's Dockerfile, as docs/clusters.md describes");
  container["command"] = {"fitmill-agent", spec.name, "--pod"};
  container.erase("args");
  container["terminationMessagePolicy"] = "FallbackToLogsOnError";
  container["env"].push_back(
      {{"name", "FITMILL_POD_IP"}, {"valueFrom", {{"fieldRef", {{"fieldPath", "status.podIP"}}}}}});
  container["volumeMounts"].push_back(
      {{"name", "fitmill-plan"},
       {"mountPath", std::filesystem::path(kPlanFile).parent_path()},
       {"readOnly", true}});
  container["volumeMounts"].push_back({{"name", "fitmill-home"}, {"mountPath", kPodHome}});
  for (const char* const bound : {"requests", "limits"}) {
    if (spec.cpus > 0) container["resources"][bound]["cpu"] = spec.cpus;
    if (spec.gpus > 0) container["resources"][bound]["nvidia.com/gpu"] = spec.gpus;
    if (spec.memory > 0)
      container["resources"][bound]["memory"] =
          fmt::format("{:.0f}Mi", std::ceil(spec.memory * 1024));
  }
}

}  // namespace

std::string object_name(const JobRecord& job) { return "fitmill-" + job.id; }
std::string selector_of(const JobRecord& job) { return fmt::format("{}={}", kIdLabel, job.id); }
std::string exchange_uri(const JobRecord& job) {
  return below(job.spec.output, ".fitmill/" + job.id);
}

json job_object(const Plan& plan) try {
  json pod = read_template(plan.spec.pod_template);
  fill_in(plan, pod);
  // The agents retry together. A pod that is lost takes the job with it.
  return {{"apiVersion", "batch/v1"},
          {"kind", "Job"},
          {"metadata", metadata_of(plan)},
          {"spec",
           {{"completionMode", "Indexed"},
            {"completions", plan.spec.instances},
            {"parallelism", plan.spec.instances},
            {"backoffLimit", 0},
            {"ttlSecondsAfterFinished", kSecondsKept},
            {"template", pod}}}};
} catch (const json::type_error&) {
  throw Error(Location{plan.spec.pod_template}, "this is not the `metadata` and `spec` of a pod");
}

json owned_objects(const Plan& plan, const std::string& uid, const std::string& plan_text) {
  json metadata = metadata_of(plan);
  metadata["ownerReferences"].push_back(
      {{"apiVersion", "batch/v1"}, {"kind", "Job"}, {"name", object_name(plan)}, {"uid", uid}});
  const json secret{{"apiVersion", "v1"},
                    {"kind", "Secret"},
                    {"metadata", metadata},
                    {"stringData", {{std::filesystem::path(kPlanFile).filename(), plan_text}}}};
  const json service{{"apiVersion", "v1"},
                     {"kind", "Service"},
                     {"metadata", metadata},
                     {"spec",
                      {{"clusterIP", "None"},
                       {"publishNotReadyAddresses", true},
                       {"selector", {{kIdLabel, plan.id}}}}}};
  return {{"apiVersion", "v1"}, {"kind", "List"}, {"items", {secret, service}}};
}

}  // namespace fitmill::jobs

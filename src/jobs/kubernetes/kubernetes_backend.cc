#include "jobs/kubernetes/kubernetes_backend.h"

#include <algorithm>

#include "fitmill/base/text.h"
#include "fitmill/storage/transfer.h"
#include "fitmill/storage/uri.h"
#include "jobs/job_folder.h"
#include "jobs/kubernetes/kubectl.h"
#include "jobs/kubernetes/objects.h"
#include "jobs/paths.h"
#include "jobs/remote_files.h"
#include "jobs/scheduler.h"
#include "jobs/spec_check.h"
#include "storage/object_store.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

void require_remote(const std::string& uri, const std::string& what) {
  if (is_remote(uri)) return;
  throw Error("pods cannot see this machine's files, so {} must be in an object store{}", what,
              uri.empty() ? "" : ", and is " + quote(uri))
      .with_hint("give an s3:// or gs:// URI");
}

void check_files(const JobSpec& spec) {
  require_remote(spec.output, "--output");
  for (const auto& [name, channel] : spec.inputs)
    require_remote(channel.uri, "the input " + quote(name));
  if (!spec.checkpoint_dir.empty())
    require_remote(spec.checkpoint_dir,
                   spec.runs_engine() ? "the model dir" : "the checkpoint dir");
  for (const char* const key : {"data.train", "data.valid", "train.warm_start"}) {
    for (const json& uri : spec.settings.value(key, json::array())) {
      if (uri.is_string() && !uri.get<std::string>().empty()) require_remote(uri, key);
    }
  }
}

// What a job has left there may be large, but is no reason to keep its end from being known.
void clear_exchange(const JobRecord& job) {
  try {
    const std::string uri = exchange_uri(job);
    for (const RemoteFile& file : list_remote(below(uri, "")))
      store_of(uri).remove(below(uri, file.name));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

// What Kubernetes says of a job.
struct Sight {
  bool is_there = false;
  /// The Job's last condition, if it has ended.
  std::string end;
  /// Why a pod has not started, or why one has failed.
  std::string delay;
  std::string fault;
  std::vector<std::string> started_pods;

  Sight(const Kubectl& kubectl, const JobRecord& job) {
    const json listing = kubectl.get({"get", "jobs,pods", "--selector=" + selector_of(job)});
    for (const json& item : listing.at("items"))
      item.at("kind") == "Job" ? read_job(item) : read_pod(item);
  }

 private:
  static std::string describe(const json& state) {
    const std::string message(trim(state.value("message", "")));
    return state.value("reason", "") +
           (message.empty() ? "" : ": " + message.substr(message.rfind('\n') + 1));
  }

  void read_job(const json& object) {
    is_there = true;
    for (const json& condition : object.value("/status/conditions"_json_pointer, json::array())) {
      if (condition.at("status") == "True" &&
          (condition.at("type") == "Complete" || condition.at("type") == "Failed"))
        end = describe(condition) + ".";
    }
  }

  void read_pod(const json& pod) {
    const std::string name = pod.at("metadata").at("name");
    for (const json& condition : pod.value("/status/conditions"_json_pointer, json::array())) {
      if (condition.at("type") == "PodScheduled" && condition.at("status") == "False")
        delay = describe(condition);
    }
    for (const json& container :
         pod.value("/status/containerStatuses"_json_pointer, json::array())) {
      const json& state = container.at("state");
      if (container.at("name") != kContainer) continue;
      state.contains("waiting") ? (void)(delay = describe(state["waiting"]))
                                : started_pods.push_back(name);
      if (const int code = state.value("/terminated/exitCode"_json_pointer, 0); code != 0)
        fault = fmt::format("its pod {} ended with status {} ({})", name, code,
                            describe(state["terminated"]));
    }
  }
};

// Brings the status and the log in the job's folder up to date, and returns the status.
JobStatus look(const JobRecord& job, const Kubectl& kubectl, json& cursors) {
  const Sight sight(kubectl, job);
  const JobFolder folder(job);
  // After the look, since a job that has ended says no more.
  const std::vector<RemoteFile> said = list_remote(below(exchange_uri(job), "status.json"));
  if (!said.empty()) {
    fs::remove(folder.path() / "status.json");
    download(said, folder.path());
  }
  JobStatus last = folder.read_status().value_or(JobStatus());
  try {
    kubectl.append_logs(job, sight.started_pods, cursors);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a pod's log goes with its node.
  }
  if (sight.is_there && sight.end.empty()) {
    JobStatus status = still_going(last);
    if (std::cmp_less(sight.started_pods.size(), job.spec.instances) &&
        status.state == State::kStarting)
      status.phase = "waiting for its pods" + (sight.delay.empty() ? "" : " (" + sight.delay + ")");
    return status;
  }
  if (is_final(last.state)) return last;
  if (folder.requested_stop()) return ended_as(State::kStopped, "it was told to stop", last);
  if (!sight.is_there) return ended_as(State::kFailed, "its Job was deleted from Kubernetes", last);
  return ended_as(State::kFailed,
                  sight.fault.empty() ? "its Job ended without a word from its agent: " + sight.end
                                      : sight.fault,
                  last);
}

class KubernetesBackend final : public Backend {
 public:
  [[nodiscard]] bool shares_files() const override { return false; }

  void complete(Plan& plan) const override {
    const JobSpec& spec = plan.spec;
    if (spec.distribution == "mpi") {
      throw Error(
          "MPI on Kubernetes needs an operator, such as Kubeflow's MPI Operator, and Fitmill "
          "drives none")
          .with_hint("use --distribution {}",
                     spec.runs_engine() ? "parameter-server" : "torch or parameter-server");
    }
    check_files(spec);
    find_client("kubectl", "kubernetes");
    job_object(plan);
    note_unused(spec, {"instance_type", "role", "framework_version", "partition", "account",
                       "sbatch_options"});
  }

  [[nodiscard]] json describe(const Plan& plan) const override {
    return {{"job", job_object(plan)}, {"owned", owned_objects(plan, "", "")["items"]}};
  }

  void submit(const Plan& plan) const override {
    const Kubectl kubectl = Kubectl::for_spec(plan.spec);
    upload_archive(snapshot_tree(plan), below(exchange_uri(plan), "code.tar.gz"));
    try {
      const json job = kubectl.get({"create", "--filename=-"}, job_object(plan).dump());
      kubectl.run({"create", "--filename=-"},
                  owned_objects(plan, job.at("metadata").at("uid"), json(plan).dump()).dump());
      write_receipt(plan, kubectl);
    } catch (const Error&) {
      clear_exchange(plan);
      try {
        remove_job(kubectl, plan);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error says why.
      }
      throw;
    }
  }

  [[nodiscard]] JobStatus status(const JobRecord& job) const override {
    const json receipt = read_receipt(job);
    if (receipt.is_null()) return unsubmitted_status(job);
    return recent_answer(job, "kubernetes", 1, [&](json answer) {
      JobStatus status = answer.is_null() ? JobStatus() : answer["status"].get<JobStatus>();
      if (is_final(status.state)) return answer;
      try {
        status = look(job, receipt, answer["cursors"]);
      } catch (const Error& error) {
        status.phase = fmt::format("out of sight: {}", error.what());
      }
      if (is_final(status.state)) clear_exchange(job);
      answer["status"] = status;
      return answer;
    })["status"];
  }

  void stop(const JobRecord& job, double grace) const override {
    JobFolder(job).request_stop(grace);
    upload(job.folder / "stop", below(exchange_uri(job), "stop"));
    // Agents see to it, unless some have not started.
    const json receipt = read_receipt(job);
    if (!receipt.is_null() &&
        std::cmp_less(Sight(receipt, job).started_pods.size(), job.spec.instances))
      remove_job(receipt, job);
  }

  [[nodiscard]] fs::path fetch_log(const JobRecord& job) const override {
    (void)status(job);
    return JobFolder(job).log();
  }

  [[nodiscard]] std::map<std::string, fs::path> fetch_events(const JobRecord& job) const override {
    const JobSpec& spec = job.spec;
    const std::string outputs =
        spec.runs_engine() ? remote_checkpoint_dir(spec) : below(spec.output, spec.name);
    return fetch_remote_events(job, below(outputs, "tensorboard"));
  }

 private:
  static void remove_job(const Kubectl& kubectl, const JobRecord& job) {
    kubectl.run({"delete", "job", object_name(job), "--ignore-not-found", "--cascade=foreground",
                 "--wait=false"});
  }
};

}  // namespace

const Backend& kubernetes_backend() {
  static const KubernetesBackend kBackend;
  return kBackend;
}

}  // namespace fitmill::jobs

#include "jobs/vertex/vertex_backend.h"

#include <fmt/chrono.h>
#include <re2/re2.h>

#include "fitmill/base/json.h"
#include "fitmill/storage/transfer.h"
#include "fitmill/storage/uri.h"
#include "jobs/cloud/cloud_backend.h"
#include "jobs/cloud/scripts.h"
#include "jobs/remote_files.h"
#include "jobs/scheduler.h"
#include "jobs/spec_check.h"
#include "jobs/vertex/custom_job.h"
#include "jobs/vertex/google.h"
#include "jobs/vertex/pools.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

// Entries of different machines arrive out of order, so this much of the past is read again.
constexpr double kLateSeconds = 60;

json job_named(const JobSpec& where, const std::string& name) {
  return Google(where).newest_job(fmt::format(R"(display_name="{}")", name));
}

// The primary and the workers also get the names by which Fitmill knows hosts.
std::string host_of_task(const std::string& task) {
  static const RE2 kReplica(R"(workerpool([01])-(\d+))");
  int pool = 0;
  int replica = 0;
  return RE2::FullMatch(task, kReplica, &pool, &replica)
             ? fmt::format("algo-{} {}", 1 + pool + replica, task)
             : task;
}

std::string text_of_entry(const json& entry) {
  const json payload = entry.value("jsonPayload", entry.value("textPayload", json("")));
  const json message = payload.is_object() ? payload.value("message", payload) : payload;
  return message.is_string() ? message.get<std::string>() : json_text(message);
}

class VertexBackend final : public CloudBackend {
 public:
  void complete(Plan& plan) const override {
    JobSpec& spec = plan.spec;
    check_for_cloud(plan, "gs://");
    refuse_unused(spec, {"metrics", "processes_per_host", "subnets", "security_groups",
                         "output_kms_key", "max_wait"});
    if (spec.distribution == "mpi")
      throw Error("Vertex AI starts no MPI").with_hint("use --distribution torch or none");
    if (spec.model_dir.empty() && !plan.model_dir.empty())
      plan.model_dir = below(spec.output, spec.name + "/model");
    try {
      vertex_machines(spec);
      settle_google_place(spec);
      custom_job(plan);
    } catch (const json::type_error& error) {
      throw Error(Location{spec.vertex_config}, "this is not a CustomJobSpec: {}", error.what());
    }
  }

  [[nodiscard]] json describe(const Plan& plan) const override {
    return {{"url", Google(plan.spec).jobs_url()}, {"request", custom_job(plan)}};
  }

  void submit(const Plan& plan) const override {
    const JobSpec& spec = plan.spec;
    if (!job_named(spec, spec.name).is_null()) throw name_taken(spec);
    upload_archive(snapshot_tree(plan), source_uri(plan, kCodeArchive));
    upload(write_launcher(plan), source_uri(plan, kLauncher));
    std::string doubt;
    const json created = Google(spec).create_job(custom_job(plan), doubt);
    write_receipt(plan, created.is_null() ? await_trace(plan, doubt) : created.at("name"));
  }

  [[nodiscard]] std::optional<FoundJob> find(const std::string& name,
                                             const JobSpec& where) const override {
    JobSpec place = where;
    settle_google_place(place);
    const json job = job_named(place, name);
    if (job.is_null()) return std::nullopt;
    FoundJob found{spec_of_custom_job(job), time_in(job, "createTime"), job.at("name")};
    found.spec.project = place.project;
    found.spec.region = place.region;
    return found;
  }

  [[nodiscard]] std::map<std::string, std::filesystem::path> fetch_events(
      const JobRecord& job) const override {
    return fetch_remote_events(job, below(job.spec.output, job.spec.name + "/logs"));
  }

 private:
  // A second request could make a second job, so the first is only ever looked for.
  [[nodiscard]] json await_trace(const Plan& plan, const std::string& doubt) const {
    json receipt;
    const auto is_found = [&] {
      try {
        receipt = trace(plan);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error says why.
      }
      return !receipt.is_null();
    };
    if (!with_back_off(Patience::kSearch, is_found))
      throw creation_in_doubt(plan.spec, Error("{}", doubt));
    return receipt;
  }

  [[nodiscard]] json trace(const JobRecord& job) const override {
    const json found = Google(job.spec, Patience::kPoll)
                           .newest_job(fmt::format(R"(labels.{}="{}")", kJobLabel, job.id));
    return found.is_null() ? json() : found.at("name");
  }

  [[nodiscard]] JobStatus look(const JobRecord& job, const json& receipt) const override {
    const json found = Google(job.spec, Patience::kPoll).get_job(receipt);
    return found.is_null() ? ended_as(State::kFailed, "it was deleted from Vertex AI", {})
                           : status_of_custom_job(found);
  }

  void cancel(const JobRecord& job, const json& receipt) const override {
    Google(job.spec).cancel_job(receipt);
  }

  // The cursor has the time of each entry that may come again, by its id.
  [[nodiscard]] std::vector<LogLine> new_lines(const JobRecord& job, const json& receipt,
                                               json& cursor) const override {
    auto seen = cursor.get<std::map<std::string, double>>();
    const auto horizon = [&] {
      double latest = job.submitted;
      for (const auto& [id, time] : seen) latest = std::max(latest, time);
      return static_cast<std::time_t>(latest - kLateSeconds);
    };
    const std::string name = receipt;
    const std::string filter = fmt::format(
        R"(resource.type="ml_job" AND resource.labels.job_id="{}" AND timestamp>="{:%FT%T}Z")",
        name.substr(name.rfind('/') + 1), fmt::gmtime(horizon()));
    std::vector<LogLine> lines;
    for (const json& entry : Google(job.spec, Patience::kPoll).log_entries(filter)) {
      const double time = time_in(entry, "timestamp");
      const std::string task = entry.value("/resource/labels/task_name"_json_pointer, "");
      const bool is_alone = job.spec.instances == 1 && task == "workerpool0-0";
      // An id is unique only among the entries of one time.
      if (seen.emplace(entry.value("timestamp", "") + entry.value("insertId", ""), time).second)
        lines.push_back({time, is_alone ? "" : host_of_task(task), text_of_entry(entry)});
    }
    const auto oldest = static_cast<double>(horizon());
    std::erase_if(seen, [&](const auto& entry) { return entry.second < oldest; });
    cursor = seen;
    return lines;
  }
};

}  // namespace

const Backend& vertex_backend() {
  static const VertexBackend kBackend;
  return kBackend;
}

}  // namespace fitmill::jobs

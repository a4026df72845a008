#include "jobs/local/local_backend.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include "fitmill/base/descendants.h"
#include "fitmill/base/file.h"
#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "jobs/agent/launches.h"
#include "jobs/agent/mpi.h"
#include "jobs/agent/sandbox.h"
#include "jobs/entry.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

void note_unused(const JobSpec& spec) {
  std::vector<const char*> unused;
  if (!spec.instance_type.empty() && spec.instance_type != "local")
    unused.push_back("instance type");
  if (!spec.image.empty()) unused.push_back("image");
  if (!spec.role.empty()) unused.push_back("role");
  if (!spec.framework_version.empty()) unused.push_back("framework version");
  if (!unused.empty())
    log::warn("the local back end records but does not use the {}", fmt::join(unused, ", "));
}

// A script that wrote to the machine's own /opt/ml would seem to succeed, and leave no model.
void refuse_fixed_paths(const Plan& plan) {
  static const RE2 kFixed("^[^#]*/opt/ml", RE2::Latin1);
  static const RE2 kFallback("SM_|environ|getenv", RE2::Latin1);
  const std::vector<std::string> lines = split(entry_source(plan), '\n');
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!RE2::PartialMatch(lines[i], kFixed) || RE2::PartialMatch(lines[i], kFallback)) continue;
    throw Error(Location{entry_file(plan), i + 1},
                "the script names /opt/ml, and this system allows no private mount namespace to "
                "put that in")
        .with_hint(
            "read SM_MODEL_DIR and SM_CHANNEL_* instead, or allow unprivileged user namespaces; "
            "--isolation off runs the script as it is");
  }
}

// A host's own /opt/ml would hide them.
void refuse_hidden_paths(const Plan& plan) {
  for (const fs::path& path :
       {plan.folder, plan.output_dir, plan.checkpoint_dir, fs::path(plan.spec.python)}) {
    if (path.string().starts_with(std::string(kContractRoot) + '/'))
      throw Error(Location{path}, "the job has its own /opt/ml, so it cannot use this")
          .with_hint(
              "choose another path; the checkpoint dir is at /opt/ml/checkpoints in any case");
  }
}

class LocalBackend final : public Backend {
 public:
  void complete(Plan& plan) const override {
    const JobSpec& spec = plan.spec;
    if (spec.distribution == "mpi") find_mpirun(plan);
    const bool wants_isolation = spec.isolation == "auto" && !spec.runs_engine();
    plan.isolated = wants_isolation && Sandbox::create();
    if (wants_isolation && !plan.isolated) refuse_fixed_paths(plan);
    if (plan.isolated) refuse_hidden_paths(plan);
    note_unused(spec);
  }

  [[nodiscard]] nlohmann::json describe(const Plan& plan) const override {
    nlohmann::json description{{"isolated", plan.isolated}};
    for (const Launch& launch : plan_launches(plan, 1)) {
      description["processes"].push_back({{"name", launch.name},
                                          {"command", launch.arguments},
                                          {"folder", launch.folder},
                                          {"env", launch.variables}});
    }
    if (plan.spec.distribution == "mpi")
      description["mpirun"] = mpirun_command(plan, description["processes"].size());
    return description;
  }

  void submit(const Plan& plan) const override {
    const Descriptor input = Descriptor::in_memory(nlohmann::json(plan).dump());
    const Descriptor log = attend(JobFolder(plan).log());
    const Exit exit = wait_for(spawn(
        {.arguments = {own_program("fitmill-guard"), own_program("fitmill-agent"), plan.spec.name},
         .folder = "/",
         .input = input.number(),
         .output = log.number()}));
    if (exit.code() != 0) throw Error("the job's guard {}", exit.describe()).as_failure();
  }

  [[nodiscard]] JobStatus status(const JobRecord& job) const override {
    const JobFolder folder(job);
    // In this order: once the job is unattended, its status cannot change.
    const bool has_agent = is_attended(folder.log());
    JobStatus status = folder.read_status().value_or(JobStatus());
    if (has_agent) {
      if (is_final(status.state)) return {State::kStopping, "cleaning up", status.attempt};
    } else if (!is_final(status.state)) {
      kill_marked(kJobIdVariable, job.id);
      return {.state = State::kFailed,
              .attempt = status.attempt,
              .ended = last_sign_of_life(job),
              .reason = "its agent was killed, or its machine restarted",
              .metrics = status.metrics};
    }
    return status;
  }

  void stop(const JobRecord& job, double grace) const override {
    JobFolder(job).request_stop(grace);
  }

  [[nodiscard]] fs::path fetch_log(const JobRecord& job) const override {
    return JobFolder(job).log();
  }

  [[nodiscard]] std::map<std::string, fs::path> fetch_events(const JobRecord& job) const override {
    return {{"tensorboard", job.output_dir / "tensorboard"},
            {"checkpoints", job.checkpoint_dir},
            {"model_dir", job.model_dir},
            {"hosts", JobFolder(job).hosts()}};
  }

 private:
  static double last_sign_of_life(const JobRecord& job) {
    const fs::path log = JobFolder(job).log();
    return std::max(job.submitted, fs::exists(log) ? File(log).modified_ns() / 1e9 : 0);
  }
};

}  // namespace

const Backend& local_backend() {
  static const LocalBackend kBackend;
  return kBackend;
}

}  // namespace fitmill::jobs

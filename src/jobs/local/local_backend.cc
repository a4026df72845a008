#include "jobs/local/local_backend.h"

#include "fitmill/base/descendants.h"
#include "fitmill/base/file.h"
#include "jobs/agent/launches.h"
#include "jobs/agent/mpi.h"
#include "jobs/isolation.h"
#include "jobs/job_folder.h"
#include "jobs/spec_check.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

class LocalBackend final : public Backend {
 public:
  void complete(Plan& plan) const override {
    const JobSpec& spec = plan.spec;
    check_runs_here(spec.instance_type);
    if (spec.distribution == "mpi") find_mpirun(plan);
    choose_isolation(plan);
    note_unused(spec,
                {"instance_type", "image", "role", "framework_version", "cpus", "gpus", "memory",
                 "partition", "account", "sbatch_options", "namespace", "pod_template"});
  }

  [[nodiscard]] nlohmann::json describe(const Plan& plan) const override {
    nlohmann::json description{{"isolated", plan.isolated}};
    for (const Launch& launch : plan_launches(plan, 1, loopback_posts(plan))) {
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

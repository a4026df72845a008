#include "jobs/slurm/slurm_backend.h"

#include <algorithm>
#include <cmath>

#include "fitmill/base/range.h"
#include "fitmill/base/text.h"
#include "jobs/isolation.h"
#include "jobs/job_folder.h"
#include "jobs/mpi_options.h"
#include "jobs/scheduler.h"
#include "jobs/spec_check.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// Its arguments are the job's folder and the srun command. A rank joins MPI only once, so each
// attempt is a step of its own. The count is in a file, since Slurm starts the script anew after
// pre-emption.
constexpr const char* kScript = R"(#!/bin/sh
cd "$1" && shift && exec >>log 2>&1 || exit
while :; do
  attempt=$(($(cat attempt 2>/dev/null) + 1))
  echo $attempt >attempt
  "$@" $attempt <<'PLAN' || exit
{}
PLAN
  ls board | grep -qxF $attempt-0.again || exit 0
done
)";

// For collecting the outputs of a job that has reached its time limit.
constexpr double kSpareSeconds = 300;

int64_t tasks_per_node(const JobSpec& spec) {
  return spec.distribution == "mpi" ? spec.processes_per_host : 1;
}

std::vector<std::string> sbatch_command(const Plan& plan) {
  const JobSpec& spec = plan.spec;
  const std::vector<std::string> layout{
      fmt::format("--nodes={}", spec.instances),
      fmt::format("--ntasks={}", spec.instances * tasks_per_node(spec)),
      fmt::format("--ntasks-per-node={}", tasks_per_node(spec))};
  std::vector<std::string> command{find_client("sbatch", "slurm"),
                                   "--parsable",
                                   "--job-name=" + spec.name,
                                   "--requeue",
                                   "--export=ALL",
                                   "--output=/dev/null",
                                   "--chdir=/"};
  const auto add = [&](const std::vector<std::string>& words) {
    command.insert(command.end(), words.begin(), words.end());
  };
  add(layout);
  add({spec.cpus == 0
           ? "--exclusive"
           : fmt::format("--cpus-per-task={}", divide_up(spec.cpus, tasks_per_node(spec)))});
  if (!spec.partition.empty()) add({"--partition=" + spec.partition});
  if (!spec.account.empty()) add({"--account=" + spec.account});
  if (spec.gpus > 0) add({fmt::format("--gres=gpu:{}", spec.gpus)});
  if (spec.memory > 0) add({fmt::format("--mem={:.0f}M", std::ceil(spec.memory * 1024))});
  if (spec.time_limit > 0)
    add({fmt::format("--time={:.0f}",
                     std::ceil((spec.time_limit + spec.grace + kSpareSeconds) / 60))});
  add(words_of(spec.sbatch_options));
  add({"/dev/stdin", plan.folder, find_client("srun", "slurm")});
  add(layout);
  add({spec.distribution == "mpi" ? "--mpi=pmix" : "--mpi=none", "--distribution=block",
       "--cpu-bind=none", "--input=all", "--kill-on-bad-exit", "--wait=0",
       own_program("fitmill-agent"), spec.name, "--slurm"});
  return command;
}

// Its state and its reason. The state is empty once Slurm has forgotten the job, and null if it
// cannot be asked.
nlohmann::json ask_slurm(const std::string& id) try {
  const std::string output = run_client({find_client("squeue", "slurm"), "--noheader",
                                         "--states=all", "--jobs=" + id, "--format=>%T %r"});
  const size_t start = output.rfind('>');
  const std::string line(
      start == std::string::npos ? "" : trim(std::string_view(output).substr(start + 1)));
  return {{"state", line.substr(0, line.find(' '))}, {"reason", line.substr(line.find(' ') + 1)}};
} catch (const Error& error) {
  const bool is_forgotten = std::string_view(error.what()).contains("Invalid job id");
  return {{"state", is_forgotten ? nlohmann::json("") : nlohmann::json()},
          {"reason", error.what()}};
}

JobStatus status_after(const JobRecord& job, const std::string& state,
                       const std::optional<JobStatus>& said) {
  JobStatus last = said.value_or(JobStatus());
  // An agent takes Slurm's SIGTERM for a failure, since it cannot tell why that came.
  if (is_final(last.state) && (last.state != State::kFailed || state == "FAILED" || state.empty()))
    return last;
  if (JobFolder(job).requested_stop())
    return ended_as(State::kStopped, "it was told to stop", last);
  if (state == "CANCELLED") return ended_as(State::kStopped, "it was cancelled in Slurm", last);
  if (state == "TIMEOUT") return ended_as(State::kStopped, "it reached Slurm's time limit", last);
  const std::string end = state.empty() ? "Slurm has forgotten it" : "Slurm ended it as " + state;
  return ended_as(State::kFailed,
                  said ? end + ", before its agent could say why"
                       : end +
                             ", and no agent started; the nodes must see Fitmill and FITMILL_HOME "
                             "at the same paths as this machine",
                  last);
}

class SlurmBackend final : public Backend {
 public:
  void complete(Plan& plan) const override {
    JobSpec& spec = plan.spec;
    if (spec.processes > 0 ||
        words_of(spec.mpi_options).size() > 2 * exported_variables(spec.mpi_options).size()) {
      throw Error(
          "on Slurm, srun starts the ranks, so `processes` and mpirun's options other than -x "
          "NAME=VALUE do not apply")
          .with_hint("use --processes-per-host, and --env for OMPI_MCA_* variables");
    }
    if (spec.distribution == "mpi" && spec.processes_per_host == 0)
      spec.processes_per_host = spec.runs_engine() ? 1 : std::max<int64_t>(1, spec.gpus);
    sbatch_command(plan);
    choose_isolation(plan);
    note_unused(
        spec, {"instance_type", "image", "role", "framework_version", "namespace", "pod_template"});
  }

  [[nodiscard]] nlohmann::json describe(const Plan& plan) const override {
    return {{"sbatch", sbatch_command(plan)}};
  }

  // The plan goes in the script, which only Slurm keeps, because it holds secrets.
  void submit(const Plan& plan) const override {
    const std::string output =
        run_client(sbatch_command(plan), fmt::format(kScript, nlohmann::json(plan).dump()));
    // Any warnings come first, and the name of a cluster may follow.
    const std::vector<std::string> lines = split(trim(output), '\n');
    const auto id = lines.empty() ? std::nullopt
                                  : parse<uint64_t>(lines.back().substr(0, lines.back().find(';')));
    if (!id) throw Error("sbatch gave no job id: {}", quote(output)).as_failure();
    write_receipt(plan, std::to_string(*id));
  }

  [[nodiscard]] JobStatus status(const JobRecord& job) const override {
    const nlohmann::json id = read_receipt(job);
    if (id.is_null()) return unsubmitted_status(job);
    const JobFolder folder(job);
    const State before = folder.read_status().value_or(JobStatus()).state;
    const double seconds = is_final(before) || folder.requested_stop()
                               ? 0.5
                               : std::clamp((time_now() - job.submitted) / 10, 1.0, 10.0);
    const nlohmann::json answer =
        recent_answer(job, "slurm", seconds, [&](const auto& /*last*/) { return ask_slurm(id); });

    const std::optional<JobStatus> said = folder.read_status();
    JobStatus status = still_going(said.value_or(JobStatus()));
    const std::string reason = answer["reason"];
    if (answer["state"].is_null()) {
      if (said && said->state == State::kCompleted) return *said;
      status.phase = "out of sight: " + reason;
      return status;
    }
    constexpr std::array kEnds{"",       "BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE",
                               "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"};
    const std::string state = answer["state"];
    if (std::ranges::contains(kEnds, state)) return status_after(job, state, said);
    if (state != "PENDING" || (said && !is_final(said->state) && said->state != State::kStopping))
      return status;
    return {State::kStarting,
            fmt::format("waiting in Slurm's queue as job {} ({})", id.get<std::string>(), reason),
            status.attempt};
  }

  void stop(const JobRecord& job, double grace) const override {
    JobFolder(job).request_stop(grace);
    // Agents see to a job that runs, with its own grace in place of Slurm's.
    if (const nlohmann::json id = read_receipt(job);
        !id.is_null() && ask_slurm(id)["state"] != "RUNNING")
      run_client({find_client("scancel", "slurm"), "--quiet", id});
  }

  [[nodiscard]] fs::path fetch_log(const JobRecord& job) const override {
    return JobFolder(job).log();
  }

  [[nodiscard]] std::map<std::string, fs::path> fetch_events(const JobRecord& job) const override {
    return backend_named("local").fetch_events(job);
  }
};

}  // namespace

const Backend& slurm_backend() {
  static const SlurmBackend kBackend;
  return kBackend;
}

}  // namespace fitmill::jobs

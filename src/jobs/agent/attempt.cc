#include "jobs/agent/attempt.h"

#include <re2/re2.h>
#include <sched.h>

#include <csignal>
#include <fstream>

#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "fitmill/storage/uri.h"
#include "jobs/agent/links.h"
#include "jobs/agent/mpi.h"
#include "jobs/agent/peers.h"
#include "jobs/agent/remote.h"
#include "jobs/agent/sandbox.h"
#include "jobs/agent/staging.h"
#include "jobs/agent/supervisor.h"
#include "jobs/helpers.h"
#include "jobs/mpi_options.h"
#include "jobs/tree.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// What SageMaker takes of output/failure.
constexpr size_t kLongestReason = 1024;

std::string stated_reason(const fs::path& root, const Masker& masker) {
  std::string text(kLongestReason + masker.longest(), '\0');
  if (!fs::is_regular_file(root / "output/failure")) return "";
  text.resize(std::ifstream(root / "output/failure").read(text.data(), text.size()).gcount());
  const bool may_end_in_secret = text.size() == kLongestReason + masker.longest();
  masker.mask(text);
  if (may_end_in_secret) text.resize(text.size() - std::min(text.size(), masker.longest()));
  return std::string(trim(text.substr(0, kLongestReason)));
}

// The last line, unless one just above it announces an error, which hints and the like then follow.
std::string telling_line(const std::string& tail) {
  static const RE2 kError(R"((?i)[\w.]*(error|exception):)");
  const std::vector<std::string> lines = split(tail, '\n');
  for (size_t back = 1; back <= std::min<size_t>(lines.size(), 5); ++back) {
    if (absl::string_view line = lines[lines.size() - back]; RE2::Consume(&line, kError))
      return lines[lines.size() - back];
  }
  return lines.empty() ? "" : lines.back();
}

void blame(const Plan& plan, const Supervisor::Process& process, const Exit& exit,
           Reporter& reporter) {
  JobStatus& status = reporter.status();
  status.failed_process = process.name;
  status.exit_code = exit.code();
  status.log_tail = process.lines.tail();
  const std::string& tail = status.log_tail;
  const fs::path root = JobFolder(plan).hosts() / process.name.substr(0, process.name.find(' '));
  std::string detail = stated_reason(root, reporter.masker());
  // Before a signal, the last line is seldom about it.
  if (detail.empty() && exit.code() < 128) detail = telling_line(tail).substr(0, kLongestReason);
  status.reason =
      fmt::format("{} {}{}{}", process.name, exit.describe(), detail.empty() ? "" : ": ", detail);

  if (plan.spec.source_dir.empty() && detail.starts_with("ModuleNotFoundError"))
    status.reason += " (if that module is yours, give a --source-dir)";
  if (!plan.isolated && tail.contains(kContractRoot))
    status.reason += " (this job has no mount namespace, and so no /opt/ml: read SM_* instead)";
}

// Ends what is still running, and says how it all went.
Outcome conclude(const Plan& plan, bool is_done, Supervisor& supervisor, Reporter& reporter,
                 const std::function<void()>& after_workers = {}) {
  const Supervisor::Process* const failed = supervisor.first_failed();
  const bool is_interrupted = !is_done && failed == nullptr;
  if (!is_done) reporter.enter(State::kStopping, "ending its processes");
  const double short_grace = std::min(plan.spec.grace, kShortGrace);
  // An interruption brings a grace of its own.
  supervisor.end_workers(is_interrupted ? INFINITY : short_grace);
  if (after_workers) after_workers();
  supervisor.end_all(short_grace);
  if (is_interrupted) return Outcome::kInterrupted;
  if (failed == nullptr || !failed->exit) return Outcome::kSucceeded;
  blame(plan, *failed, *failed->exit, reporter);
  return Outcome::kFailed;
}

class Attempt {
 public:
  Attempt(const Plan& plan, Reporter& reporter, Interruptions& interruptions, Board* board)
      : plan_(plan),
        hosts_(own_hosts(plan)),
        reporter_(reporter),
        supervisor_(reporter, interruptions) {
    if (board != nullptr) peers_.emplace(plan, *board, supervisor_, reporter, interruptions);
  }

  Outcome run() {
    const bool is_done = (!peers_ || peers_->arrive()) && stage() && start() && train();
    // At once, for the other hosts' sake.
    if (const auto* const failed = supervisor_.first_failed();
        peers_ && failed != nullptr && failed->exit) {
      blame(plan_, *failed, *failed->exit, reporter_);
      peers_->announce(Outcome::kFailed);
    }
    const Outcome outcome = conclude(plan_, is_done, supervisor_, reporter_, [&] {
      if (mpi_) mpi_->release();
      // This host's server may still be serving theirs.
      if (peers_) peers_->await_all_workers(is_done ? Outcome::kSucceeded : Outcome::kInterrupted);
    });
    for (const Host& host : hosts_) {
      if (!has_links_in_outputs(host)) continue;
      wait_for(spawn({.output = STDOUT_FILENO,
                      .namespaces = namespaces_of(host.index),
                      .orphan_signal = SIGKILL},
                     [&] { settle_links(plan_, host); }));
    }
    return outcome;
  }

 private:
  [[nodiscard]] std::vector<int> namespaces_of(size_t host) const {
    return plan_.isolated ? sandboxes_[host - hosts_[0].index].namespaces() : std::vector<int>();
  }

  bool await_workers() {
    return supervisor_.run_until([&] { return !supervisor_.is_running(Duty::kWorker); });
  }

  bool stage() {
    reporter_.enter(State::kStarting, "staging its inputs");
    if (!peers_) remove_tree(JobFolder(plan_).scratch());
    const std::vector<std::string> addresses =
        peers_ ? peers_->addresses() : std::vector<std::string>();
    for (const Host& host : hosts_) {
      remove_tree(host.root);
      remove_tree(JobFolder(plan_).scratch() / host.name);
      if (plan_.isolated) {
        auto sandbox = Sandbox::create();
        if (!sandbox) throw Error("the system refused a mount namespace for {}", host.name);
        sandboxes_.push_back(std::move(*sandbox));
      }
      supervisor_.start(
          "staging " + host.name, Duty::kWorker, false,
          {.environment = inherited_environment(plan_), .namespaces = namespaces_of(host.index)},
          [&] { stage_host(plan_, host, reporter_.status().attempt, addresses); });
    }
    return await_workers();
  }

  bool start() {
    const std::vector<Post> posts = peers_ ? peers_->exchange_posts() : loopback_posts(plan_);
    if (posts.empty()) return false;
    const std::vector<Launch> launches = plan_launches(plan_, reporter_.status().attempt, posts);
    std::vector<MpiSeats::Seat> seats(launches.size(), {0, inherited_environment(plan_)});
    if (plan_.spec.distribution == "mpi") {
      reporter_.enter(State::kStarting, "starting MPI");
      seats = peers_ ? peers_->take_seats(launches.size())
                     : mpi_.emplace(plan_, launches.size(), supervisor_).take();
    }
    const Environment exported = exported_variables(plan_.spec.mpi_options);
    for (size_t i = 0; i < seats.size(); ++i) {
      const Launch& launch = launches[i];
      if (peers_ && launch.host != hosts_[0].index) continue;
      Command command{launch.arguments, launch.variables, launch.folder};
      // What `-x` sets is the user's last word.
      for (const auto& [name, value] : exported) command.environment[name] = value;
      command.environment.merge(seats[i].environment);
      command.namespaces = namespaces_of(launch.host);
      const pid_t pid =
          supervisor_.start(launch.name, launch.duty, launches.size() > 1, std::move(command)).pid;
      // mpirun may have been told to bind ranks to cores.
      if (cpu_set_t cores;
          mpi_ && sched_getaffinity(seats[i].placeholder, sizeof(cores), &cores) == 0)
        sched_setaffinity(pid, sizeof(cores), &cores);
    }
    return !seats.empty();
  }

  bool train() {
    reporter_.enter(State::kRunning, "training");
    if (mirrors_checkpoints(plan_) && plan_.tends_folder()) {
      supervisor_.start("the upload of checkpoints", Duty::kServer, false,
                        {.environment = inherited_environment(plan_)},
                        [&] { keep_uploading_checkpoints(plan_); });
    }
    if (plan_.spec.distribution != "parameter-server") return await_workers();
    const auto has_chief_ended = [&] {
      if (!peers_ || plan_.leads()) return !supervisor_.is_running(Duty::kChief);
      return peers_->is_first_host_done() || !supervisor_.is_running(Duty::kWorker);
    };
    if (!supervisor_.run_until(has_chief_ended)) return false;
    if (!supervisor_.is_running(Duty::kWorker)) return true;

    // Under some strategies, workers only ever serve the master.
    log::info("The master has finished. The workers have {} s to follow.", plan_.spec.grace);
    reporter_.enter(State::kRunning, "waiting for workers");
    const Stopwatch clock;
    return supervisor_.run_until([&] {
      return !supervisor_.is_running(Duty::kWorker) || clock.seconds() >= plan_.spec.grace;
    });
  }

  const Plan& plan_;
  std::vector<Host> hosts_;
  Reporter& reporter_;
  std::vector<Sandbox> sandboxes_;
  Supervisor supervisor_;
  std::optional<MpiSeats> mpi_;
  std::optional<Peers> peers_;
};

// Runs one process by itself.
Outcome run_step(const Plan& plan, Reporter& reporter, Interruptions& interruptions,
                 const std::string& name, Command command, const std::function<void()>& body = {}) {
  Supervisor supervisor(reporter, interruptions);
  command.environment = inherited_environment(plan);
  supervisor.start(name, Duty::kWorker, false, std::move(command), body);
  const bool is_done = supervisor.run_until([&] { return !supervisor.is_running(Duty::kWorker); });
  return conclude(plan, is_done, supervisor, reporter);
}

}  // namespace

Outcome install_requirements(const Plan& plan, Reporter& reporter, Interruptions& interruptions) {
  reporter.enter(State::kStarting, "installing its requirements");
  const JobFolder folder(plan);
  return run_step(plan, reporter, interruptions, "pip",
                  {.arguments = install_command(plan.spec, folder.helpers(), folder.home(),
                                                folder.environment()),
                   .folder = folder.snapshot()});
}

Outcome reach_stores(const Plan& plan, Reporter& reporter, Interruptions& interruptions) {
  reporter.enter(State::kStarting, "looking in its object stores");
  return run_step(plan, reporter, interruptions, "the look in its object stores", {},
                  [&] { prepare_remote_results(plan); });
}

void deliver(const Plan& plan, Reporter& reporter, Interruptions& interruptions) {
  JobStatus& status = reporter.status();
  reporter.enter(status.state, "uploading its outputs");
  Supervisor supervisor(reporter, interruptions);
  const Supervisor::Process& upload =
      supervisor.start("the upload", Duty::kWorker, false,
                       {.environment = inherited_environment(plan)}, [&] { upload_results(plan); });
  supervisor.await(upload, INFINITY);
  if (!upload.exit || upload.exit->code() != 0) {
    throw Error("its outputs stay in {}, as they cannot be uploaded: {}", plan.output_dir.string(),
                telling_line(upload.lines.tail()));
  }
  status.model_data = uploaded_uri(plan, status.model_data);
  status.output_data = uploaded_uri(plan, status.output_data);
}

Outcome run_attempt(const Plan& plan, Reporter& reporter, Interruptions& interruptions,
                    Board* board) {
  return Attempt(plan, reporter, interruptions, board).run();
}

Outcome fetch_remote_model(const Plan& plan, Outcome outcome, Reporter& reporter,
                           Interruptions& interruptions) {
  if (outcome != Outcome::kSucceeded || plan.kind != EntryKind::kEngine ||
      !is_remote(plan.spec.checkpoint_dir))
    return outcome;
  return run_step(plan, reporter, interruptions, "the download of its model", {},
                  [&] { fetch_model(plan); });
}

Ending ending_of(Outcome outcome, Reporter& reporter, Interruptions& interruptions) {
  Ending ending{outcome, time_now(), reporter.status()};
  ending.status.state = outcome == Outcome::kSucceeded ? State::kCompleted : State::kFailed;
  if (const auto& interruption = interruptions.check();
      interruption && outcome == Outcome::kInterrupted) {
    ending.status.state = interruption->verdict;
    ending.status.reason = interruption->reason;
  }
  reporter.masker().mask(ending.status.reason);
  return ending;
}

}  // namespace fitmill::jobs

// The agent of one machine of a cluster, for one attempt.

#include <thread>

#include "fitmill/base/archive_reader.h"
#include "fitmill/base/archive_writer.h"
#include "fitmill/base/log.h"
#include "fitmill/jobs/agent.h"
#include "jobs/agent/hosts.h"
#include "jobs/agent/remote.h"
#include "jobs/agent/sandbox.h"
#include "jobs/agent/stages.h"
#include "jobs/tree.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

class HostAgent {
 public:
  HostAgent(const Plan& plan, const Station& station)
      : plan_(plan),
        station_(station),
        board_(plan, station.attempt),
        interruptions_(plan, &board_),
        reporter_(plan) {
    reporter_.status().attempt = station.attempt;
    interruptions_.add_spent(
        Board(plan, station.attempt - 1).find(Board::kAgain, station.host).value_or(0));
    if (const auto earlier = JobFolder(plan).read_status(); earlier && plan.leads())
      reporter_.status().metrics = earlier->metrics;
  }

  bool run() {
    const Ending ending = agree();
    JobStatus& status = reporter_.status();
    const State state = status.state;
    status = ending.status;
    status.state = state;
    if (is_prepared_ && board_.has_all(Board::kDone, hosts()) &&
        is_retried(plan_, ending.outcome, status, station_.attempt - station_.restarts)) {
      board_.post(Board::kAgain, station_.host, interruptions_.seconds_spent());
      return true;
    }
    if (!plan_.leads()) {
      leave();
      return true;
    }
    return State::kCompleted == settle(plan_, reporter_, [&] {
             await_outputs(ending.outcome);
             const Outcome outcome =
                 fetch_remote_model(plan_, ending.outcome, reporter_, interruptions_);
             const JobStatus ended = outcome == ending.outcome
                                         ? ending.status
                                         : ending_of(outcome, reporter_, interruptions_).status;
             status.reason = ended.reason;
             hand_over(plan_, outcome, reporter_, interruptions_);
             return ended.state;
           });
  }

 private:
  [[nodiscard]] size_t hosts() const { return plan_.spec.instances; }

  Outcome attempt() try {
    const Outcome outcome =
        plan_.tends_folder() ? prepare(plan_, reporter_, interruptions_) : Outcome::kSucceeded;
    return outcome == Outcome::kSucceeded ? run_attempt(plan_, reporter_, interruptions_, &board_)
                                          : outcome;
  } catch (const std::exception& error) {
    reporter_.status().reason = error.what();
    return Outcome::kFailed;
  }

  // All hosts come to the same: the first failure, or else the first interruption.
  Ending agree() {
    const Outcome own = attempt();
    board_.post(Board::kDone, station_.host, ending_of(own, reporter_, interruptions_));
    await_all(Board::kDone);
    is_prepared_ = board_.has_all(Board::kArrived, hosts());
    std::vector<Ending> endings;
    std::map<std::string, double> metrics;
    for (size_t host = 0; host < hosts(); ++host) {
      const auto notice = board_.find(Board::kDone, host);
      if (notice) metrics.merge(endings.emplace_back(*notice).status.metrics);
    }
    if (endings.size() < hosts())
      endings.push_back(ending_of(Outcome::kInterrupted, reporter_, interruptions_));
    Ending first = std::ranges::min(endings, {}, [](const Ending& ending) {
      return std::tuple(ending.outcome == Outcome::kSucceeded, ending.outcome != Outcome::kFailed,
                        ending.time);
    });
    first.status.metrics = metrics;
    return first;
  }

  void await_all(const char* kind, double extra_seconds = 0) {
    while (!board_.has_all(kind, hosts()) && !interruptions_.is_overdue(extra_seconds))
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }

  void leave() {
    if (!station_.shares_files) {
      const fs::path root = own_hosts(plan_)[0].root;
      Tree outputs;
      for (const char* const part : {"model", "output/data"}) {
        if (fs::is_directory(root / part)) outputs.add(root / part, part);
      }
      ArchiveWriter archive(board_.path_of(Board::kOutputs, station_.host));
      for (const std::string& folder : outputs.folders) archive.add_folder(folder);
      for (const Tree::File& file : outputs.files) archive.add_file(file.name, file.source);
      archive.commit();
      if (may_upload(plan_)) deliver(plan_, reporter_, interruptions_);
    }
    board_.post(Board::kLeft, station_.host);
  }

  void await_outputs(Outcome outcome) {
    // Outputs may be large, and a failed job's are not worth a long wait.
    constexpr double kUploadSeconds = 3600;
    board_.post(Board::kLeft, 0);
    await_all(Board::kLeft,
              outcome == Outcome::kFailed || station_.shares_files ? 0 : kUploadSeconds);
    for (const Host& host : hosts_of(plan_)) {
      const fs::path archive = board_.path_of(Board::kOutputs, host.index);
      if (!fs::exists(archive)) continue;
      make_folder(host.root);
      extract_archive(archive, host.root);
      fs::resize_file(archive, 0);
    }
  }

  const Plan& plan_;
  const Station& station_;
  Board board_;
  Interruptions interruptions_;
  Reporter reporter_;
  /// As on one machine, a failure before the first process is not retried.
  bool is_prepared_ = false;
};

}  // namespace

bool run_host_agent(Plan plan, const Station& station) {
  plan.station = station;
  plan.isolated = plan.spec.isolation == "auto" && !plan.spec.runs_engine() && Sandbox::create();
  return HostAgent(plan, station).run();
}

}  // namespace fitmill::jobs

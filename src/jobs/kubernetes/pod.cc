// A pod's first process. It runs the host's agent, and keeps its folder in step with the others'
// through the object store, whose client has threads that an agent must not.

#include <algorithm>
#include <fstream>
#include <thread>

#include "fitmill/base/archive_reader.h"
#include "fitmill/base/file.h"
#include "fitmill/base/json.h"
#include "fitmill/base/log.h"
#include "fitmill/base/signals.h"
#include "fitmill/jobs/agent.h"
#include "fitmill/storage/transfer.h"
#include "fitmill/storage/uri.h"
#include "jobs/agent/board.h"
#include "jobs/agent/hosts.h"
#include "jobs/kubernetes/objects.h"
#include "jobs/paths.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

constexpr double kSecondsBetweenSyncs = 0.5;

Plan in_pod(Plan plan) {
  JobSpec& spec = plan.spec;
  const fs::path output_dir = fs::path(kPodHome) / "output";
  if (plan.model_dir == plan.output_dir / "model") plan.model_dir = output_dir / "model";
  plan.output_dir = output_dir;
  plan.folder = JobFolder(kPodHome, spec.name).path();
  spec.checkpoint_dir = remote_checkpoint_dir(spec);
  plan.checkpoint_dir =
      spec.runs_engine() ? fs::path(spec.checkpoint_dir) : plan.folder / "checkpoints";
  if (spec.runs_engine()) spec.source_dir = kPodHome;
  // The pod is its own sandbox.
  spec.isolation = "off";
  if (spec.python.empty()) return plan;
  const auto python = find_program(spec.python, own_environment()["PATH"]);
  if (!python)
    throw Error("the image has no Python interpreter {}", quote(spec.python))
        .with_hint("name one with --python");
  spec.python = *python;
  return plan;
}

class Courier {
 public:
  Courier(const Plan& plan, size_t host)
      : uri_(exchange_uri(plan)), folder_(JobFolder(plan)), leads_(host == 0) {
    make_folder(folder_.board());
    make_folder(folder_.snapshot());
    make_folder(plan.output_dir);
    const std::vector<RemoteFile> code = list_remote(below(uri_, "code.tar.gz"));
    if (code.empty())
      throw Error(Location{uri_},
                  "the job's code is not here, so the pod must be looking in another store");
    download(code, folder_.path());
    extract_archive(folder_.path() / code[0].name, folder_.snapshot());
  }

  /// Returns whether it could.
  bool sync() try {
    fetch();
    send();
    last_fault_.clear();
    return true;
  } catch (const Error& error) {
    if (std::exchange(last_fault_, error.what()) != error.what())
      log::warn("the object store will be tried again ({})", error.what());
    return false;
  }

 private:
  // An archive is sent before the notice that announces it, and fetched before it too.
  void fetch() {
    std::vector<RemoteFile> files = list_remote(below(uri_, ""));
    std::erase_if(files, [&](const RemoteFile& file) {
      const bool is_wanted =
          file.name.starts_with("board/") && (leads_ || !file.name.ends_with(Board::kOutputs));
      return file.name != "stop" && (!is_wanted || passed_.contains(file.name));
    });
    std::ranges::stable_partition(
        files, [](const RemoteFile& file) { return file.name.ends_with(Board::kOutputs); });
    const fs::path inbox = folder_.path() / "inbox";
    fs::remove_all(inbox);
    download(files, inbox);
    for (const RemoteFile& file : files) {
      fs::rename(inbox / file.name, folder_.path() / file.name);
      passed_.insert(file.name);
    }
  }

  void send() {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder_.board())) {
      const fs::path& path = entry.path();
      const std::string name = path.lexically_relative(folder_.path());
      if (!passed_.contains(name) && !path.filename().string().starts_with('.'))
        names.push_back(name);
    }
    std::ranges::stable_partition(
        names, [](const std::string& name) { return name.ends_with(Board::kOutputs); });
    for (const std::string& name : names) {
      upload(folder_.path() / name, below(uri_, name));
      passed_.insert(name);
    }
    const auto status = folder_.read_status();
    if (!leads_ || !status || json_text(*status) == last_status_) return;
    write_to(below(uri_, "status.json"),
             [&](const fs::path& path) { write_quickly(path, json_text(*status)); });
    last_status_ = json_text(*status);
  }

  std::string uri_;
  JobFolder folder_;
  bool leads_;
  std::set<std::string> passed_;
  std::string last_status_;
  std::string last_fault_;
};

Exit run_beside(Courier& courier, const Command& command) {
  const pid_t agent = spawn(command);
  bool has_passed_signal = false;
  for (Stopwatch since_synced;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    if (const auto exit = try_wait_for(agent)) return *exit;
    if (DeferredSignals::pending() != 0 && !std::exchange(has_passed_signal, true))
      kill(agent, SIGTERM);
    if (since_synced.seconds() < kSecondsBetweenSyncs) continue;
    courier.sync();
    since_synced = {};
  }
}

}  // namespace

bool run_pod() {
  constexpr int kLastTries = 30;
  const DeferredSignals signals;
  const Plan given = nlohmann::json::parse(std::ifstream(kPlanFile));
  // They may say how to reach the store.
  for (const Environment* const variables : {&given.spec.env, &given.secrets}) {
    for (const auto& [name, value] : *variables) setenv(name.c_str(), value.c_str(), /*replace=*/1);
  }
  // An image may have no folder that can be written to.
  const fs::path scratch = fs::path(kPodHome) / "tmp";
  make_folder(scratch);
  setenv("TMPDIR", scratch.c_str(), /*replace=*/0);
  const Plan plan = in_pod(given);
  Environment environment = own_environment();
  Station station{.host = parse<size_t>(environment["JOB_COMPLETION_INDEX"]).value_or(0),
                  .landmark = environment["FITMILL_POD_IP"]};
  Courier courier(plan, station.host);
  std::error_code read_only;
  fs::create_directories(fs::path(kContractRoot).parent_path(), read_only);
  fs::create_directory_symlink(JobFolder(plan).hosts() / host_names(plan.spec).at(station.host),
                               kContractRoot, read_only);

  for (;; ++station.attempt) {
    const Descriptor input =
        Descriptor::in_memory(nlohmann::json{{"plan", plan}, {"station", station}}.dump());
    const Exit exit =
        run_beside(courier, {.arguments = {own_program("fitmill-agent"), plan.spec.name, "--host"},
                             .input = input.number(),
                             .output = STDOUT_FILENO});
    for (int tries = 0; !courier.sync() && tries < kLastTries; ++tries)
      std::this_thread::sleep_for(std::chrono::seconds(1));
    if (exit.code() != 0 ||
        !fs::exists(Board(plan, station.attempt).path_of(Board::kAgain, station.host)))
      return exit.code() == 0;
    if (DeferredSignals::pending() != 0) return false;
  }
}

}  // namespace fitmill::jobs

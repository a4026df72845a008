#include "fitmill/jobs/tensorboard.h"

#include <fcntl.h>

#include <csignal>
#include <thread>

#include "fitmill/base/file.h"
#include "fitmill/base/ports.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/signals.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/backend.h"
#include "jobs/event_mirror.h"
#include "jobs/job_folder.h"
#include "jobs/paths.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

constexpr double kReloadSeconds = 1;

fs::path find_tensorboard(const Job& job, const TensorBoardOptions& options) {
  const std::string name = options.program.empty() ? "tensorboard" : options.program;
  const std::string folders = (JobFolder(job.record()).environment() / "bin:").string() +
                              beside_python(job.spec(), own_environment()["PATH"]);
  if (const auto program = find_program(name, folders)) return *program;
  throw Error("there is no program {}", quote(name))
      .with_hint("run `pip install tensorboard`, or name it with --program");
}

// TensorBoard, and the folder that it watches. Neither outlasts this.
class Server {
 public:
  Server(const fs::path& program, fs::path folder, uint16_t port) : folder_(std::move(folder)) {
    // The fast loader is a second process, which looks for cloud credentials.
    pid_ = spawn({.arguments = {program, "--logdir", folder_, "--host=127.0.0.1",
                                fmt::format("--port={}", port), "--load_fast=false",
                                fmt::format("--reload_interval={}", kReloadSeconds),
                                "--reload_multifile=true", "--reload_multifile_inactive_secs=-1"},
                  .output = output_.number(),
                  .orphan_signal = SIGKILL});
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  ~Server() {
    if (pid_ != 0 && kill(-pid_, SIGKILL) == 0) wait_for(pid_);
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  void check_running() {
    const auto exit = try_wait_for(pid_);
    if (!exit) return;
    pid_ = 0;
    throw Error("TensorBoard {}:\n{}", exit->describe(),
                trim(File(output_.path()).read_all(UINT32_MAX)))
        .as_failure();
  }

 private:
  fs::path folder_;
  Descriptor output_ = Descriptor::in_memory("");
  pid_t pid_ = 0;
};

}  // namespace

void run_tensorboard(const Job& job, const std::function<void(const std::string&)>& on_ready,
                     const TensorBoardOptions& options) {
  const fs::path program = find_tensorboard(job, options);
  const uint16_t port = options.port == 0 ? free_ports(1).front() : options.port;
  if (is_listening(port))
    throw Error("port {} is in use", port).with_hint("leave out --port, and a free one is chosen");
  const bool had_ended = is_final(job.status().state);
  const fs::path folder = draft_path(job.record().folder / "events");
  make_folder(folder);

  const DeferredSignals signals;
  Server server(program, folder, port);
  EventMirror mirror(folder);
  bool is_ready = false;
  // A few more rounds once the job has ended let an open page fetch its last points.
  for (int rounds_left = 3; rounds_left > 0;) {
    const bool has_ended = is_final(job.status().state);
    if (is_ready && has_ended && !had_ended) --rounds_left;
    for (const auto& [name, source] : backend_named(job.spec().backend).fetch_events(job.record()))
      mirror.update(name, source);
    for (const Stopwatch round; round.seconds() < kReloadSeconds;) {
      if (DeferredSignals::pending() != 0) return;
      server.check_running();
      if (!is_ready && is_listening(port)) {
        is_ready = true;
        on_ready(fmt::format("http://127.0.0.1:{}/", port));
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
}

}  // namespace fitmill::jobs

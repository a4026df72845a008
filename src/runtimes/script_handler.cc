#include "runtimes/script_handler.h"

#include <python_files.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <thread>

#include "fitmill/base/cores.h"
#include "fitmill/base/log.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/signals.h"
#include "runtimes/python_worker.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using WorkerPointer = std::unique_ptr<PythonWorker>;

// As long as SageMaker gives a container.
constexpr double kLoadSeconds = 480;

class ScriptHandler final : public Handler {
 public:
  ScriptHandler(const ModelSource& source, double call_seconds, std::shared_ptr<const void> keep)
      : keep_(std::move(keep)),
        count_(source.workers > 0 ? source.workers : available_cores()),
        call_seconds_(call_seconds) {
    prepare(source);
    while (idle_.size() < count_) idle_.push_back(std::make_unique<PythonWorker>(command_, setup_));
    for (const WorkerPointer& worker : idle_) {
      const nlohmann::json facts = await(*worker, {});
      traits_ = {facts.at("speaks_tf_serving"), facts.at("reads_npy")};
    }
    alive_ = count_;
    keeper_ = std::jthread([this](const std::stop_token& stop) { keep_full(stop); });
  }

  [[nodiscard]] size_t workers() const override { return count_; }
  [[nodiscard]] Traits traits() const override { return traits_; }
  [[nodiscard]] bool is_ready() const override { return alive_ > 0; }

  [[nodiscard]] Message invoke(std::string_view body, std::string_view content_type,
                               std::string_view accept) const override {
    WorkerPointer worker = take();
    try {
      Message answer = worker->invoke(body, content_type, accept, call_seconds_);
      give_back(std::move(worker));
      return answer;
    } catch (...) {
      give_back(std::move(worker));
      throw;
    }
  }

 private:
  void prepare(const ModelSource& source) {
    const std::string name = source.python.empty() ? "python3" : source.python;
    const auto python = find_program(name, command_.environment["PATH"]);
    if (!python)
      throw Error("there is no Python interpreter {}", quote(name))
          .with_hint("name one with --python");
    setup_ = {{"model_dir", source.path},
              {"entry", source.entry},
              {"source_dir", source.source_dir},
              {"framework", source.framework}};
    for (const auto& [file, text] : kPythonFiles) {
      if (file == "worker.py") program_ = Descriptor::in_memory(text);
      if (file != "worker.py") setup_["modules"][fs::path(file).stem()] = text;
    }
    command_.arguments = {*python, "-u",
                          fmt::format("/proc/{}/fd/{}", getpid(), program_.number())};
    command_.folder = source.source_dir.empty() ? source.path : source.source_dir;
    command_.orphan_signal = SIGKILL;
    command_.environment["SM_MODEL_DIR"] = source.path;
    command_.environment.emplace("OMP_NUM_THREADS",
                                 std::to_string(std::max<size_t>(1, available_cores() / count_)));
  }

  static nlohmann::json await(PythonWorker& worker, const std::stop_token& stop) {
    for (const Stopwatch clock; clock.seconds() < kLoadSeconds;) {
      if (const auto facts = worker.await_ready(0.05)) return *facts;
      if (stop.stop_requested() || DeferredSignals::pending() != 0)
        throw Error("loading was interrupted").as_failure();
    }
    throw Error("the script did not load the model within {} s", kLoadSeconds).as_failure();
  }

  WorkerPointer take() const {
    std::unique_lock lock(mutex_);
    const auto has_one = [&] {
      drop_dead();
      return !idle_.empty();
    };
    if (!changed_.wait_for(lock, std::chrono::duration<double>(std::min(call_seconds_, 1e6)),
                           has_one))
      throw Refusal(503, Error("no process of the script is running").as_failure());
    WorkerPointer worker = std::move(idle_.back());
    idle_.pop_back();
    return worker;
  }

  void give_back(WorkerPointer worker) const {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(worker));
    changed_.notify_all();
  }

  void drop_dead() const {
    alive_ -= std::erase_if(idle_, [](const WorkerPointer& worker) { return !worker->is_alive(); });
  }

  // Replaces workers that have died, more slowly while that fails.
  void keep_full(const std::stop_token& stop) {
    std::condition_variable_any timer;
    for (auto pause = 100ms; !stop.stop_requested();) {
      std::unique_lock lock(mutex_);
      timer.wait_for(lock, stop, pause, [] { return false; });
      drop_dead();
      lock.unlock();
      if (alive_ == count_ || stop.stop_requested()) continue;
      log::warn("a process of the script has ended. Starting another.");
      try {
        auto worker = std::make_unique<PythonWorker>(command_, setup_);
        await(*worker, stop);
        ++alive_;
        give_back(std::move(worker));
        pause = 100ms;
      } catch (const std::exception& error) {
        log::warn("{}", error.what());
        pause = std::min(2 * pause, 10'000ms);
      }
    }
  }

  std::shared_ptr<const void> keep_;
  size_t count_;
  double call_seconds_;
  Descriptor program_;
  Command command_;
  nlohmann::json setup_;
  Traits traits_;
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  mutable std::deque<WorkerPointer> idle_;
  /// Idle or at work.
  mutable std::atomic<size_t> alive_ = 0;
  std::jthread keeper_;
};

}  // namespace

std::unique_ptr<Handler> load_script(const ModelSource& source, double call_seconds,
                                     std::shared_ptr<const void> keep) {
  return std::make_unique<ScriptHandler>(source, call_seconds, std::move(keep));
}

}  // namespace fitmill

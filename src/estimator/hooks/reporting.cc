// The hooks that show how a run is doing.

#include <algorithm>
#include <cmath>

#include "estimator/hooks/built_in.h"
#include "estimator/hooks/event_file.h"
#include "fitmill/base/log.h"
#include "fitmill/base/progress.h"
#include "fitmill/base/range.h"

namespace fitmill {
namespace {

class Logging final : public Hook {
 public:
  void begin(Run& run) override {
    const RunConfig& config = run.config();
    if (run.step() >= run.last_step())
      return log::info("The run has reached step {} already.", with_commas(run.step()));
    if (run.step() > 0)
      log::info("Resuming from the checkpoint of step {}.", with_commas(run.step()));
    log::info("Training {} with {} at {:g}: batches of {} in {} shard(s).", config.model.name,
              config.optimizer.name, config.optimizer.learning_rate,
              with_commas(config.train.batch_size), config.train.shards);
  }

  void before_loop(Run& run) override {
    if (progress_) return;
    const uint64_t length = run.steps_per_epoch();
    end_ =
        std::min(run.last_step(), length > 0 ? round_up(run.step() + 1, length) : Run::kOpenEnded);
    title_ = length > 0 ? fmt::format("epoch {}", run.step() / length + 1) : "training";
    progress_.emplace(
        title_, end_ == Run::kOpenEnded ? 0 : (end_ - run.step()) * run.config().train.batch_size);
    shown_ = {};
  }

  void after_loop(Run& run) override {
    shown_.add(run.loop());
    if (progress_) progress_->update(shown_.rows, shown_.loss);
    if (run.step() == end_) finish(run);
  }

  void after_evaluation(Run& run, const Metrics& metrics) override {
    const double length = run.steps_per_epoch();
    log::info("{}  {} | validation {}{}",
              length > 0 ? fmt::format("epoch {:5.2f}", run.step() / length)
                         : "step " + with_commas(run.step()),
              figures(), describe(metrics, Detail::kBrief), run.is_best() ? "  best" : "");
  }

  void end(Run& run) override {
    if (progress_) finish(run);
  }

 private:
  [[nodiscard]] std::string figures() const {
    return fmt::format("{:>9} rows/s  loss {}",
                       with_commas(shown_.rows / std::max(shown_.seconds, 1e-9)),
                       format_figure(shown_.loss));
  }

  void finish(const Run& run) {
    progress_.reset();
    if (!run.has_validation() && shown_.rows > 0) log::info("{}  {}", title_, figures());
  }

  std::optional<Progress> progress_;
  std::string title_;
  uint64_t end_ = 0;
  Stretch shown_;
};

class Summaries final : public Hook {
 public:
  Summaries(std::filesystem::path folder, LearningCurve& curve)
      : folder_(std::move(folder)), curve_(curve) {}

  void begin(Run& run) override {
    const uint64_t length = run.steps_per_epoch();
    interval_ = run.config().train.summary_steps;
    if (interval_ == 0)
      interval_ = length == 0 ? 100 : std::clamp<uint64_t>(length / 100 * 10, 10, 100);
    training_.emplace(folder_ / "train", run.step());
    validation_.emplace(folder_ / "validation", run.step());
  }

  void before_loop(Run& run) override {
    // The default waits for a loop's end, so that it leaves `train.iterations_per_loop` whole.
    if (run.config().train.summary_steps > 0) run.end_loop_by(round_up(run.step() + 1, interval_));
  }

  void after_loop(Run& run) override {
    window_.add(run.loop());
    if (run.step() / interval_ > (run.step() - window_.steps) / interval_ ||
        run.step() == run.last_step())
      flush(run);
  }

  void after_evaluation(Run& run, const Metrics& metrics) override {
    add_point(curve_.validation, run.step(), metrics["loss"]);
    Scalars scalars = metrics.values;
    std::erase_if(scalars,
                  [](const auto& scalar) { return !is_shown(scalar.first, Detail::kFull); });
    if (validation_) validation_->write(run.step(), scalars);
  }

  [[nodiscard]] std::string name() const override { return "summaries"; }
  [[nodiscard]] nlohmann::json save() const override {
    return {{"curve", curve_}, {"window", window_}};
  }
  void restore(const nlohmann::json& state) override {
    curve_ = state.at("curve");
    window_ = state.at("window");
  }

 private:
  // A long run keeps ever fewer of its early points.
  static void add_point(std::vector<Point>& points, uint64_t step, double loss) {
    constexpr size_t kMostPoints = 500;
    if (points.size() == kMostPoints) {
      for (size_t i = 0; i < kMostPoints / 2; ++i) points[i] = points[2 * i];
      points.resize(kMostPoints / 2);
    }
    if (std::isfinite(loss)) points.push_back({static_cast<double>(step), loss});
  }

  void flush(const Run& run) {
    add_point(curve_.training, run.step(), window_.loss);
    if (training_) {
      training_->write(run.step(),
                       {{"loss", window_.loss},
                        {"learning_rate", run.config().optimizer.learning_rate * run.rates().dense},
                        {"rows_per_second", window_.rows / window_.seconds}});
    }
    window_ = {};
  }

  std::filesystem::path folder_;
  LearningCurve& curve_;
  uint64_t interval_ = 1;
  Stretch window_;
  std::optional<EventFile> training_;
  std::optional<EventFile> validation_;
};

}  // namespace

std::shared_ptr<Hook> logging() { return std::make_shared<Logging>(); }

std::shared_ptr<Hook> summaries(const ModelDir& model_dir, LearningCurve& curve) {
  return std::make_shared<Summaries>(model_dir.summaries(), curve);
}

}  // namespace fitmill

#include <algorithm>

#include "estimator/estimator_support.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;
using RunTest = EstimatorTest;
using Strings = std::vector<std::string>;

struct Recorder : Hook {
  void begin(Run& run) override { note("begin", run); }
  void before_loop(Run& run) override { note("before", run); }
  void after_loop(Run& run) override {
    note("after", run);
    rates.push_back(run.rates().table);
    if (run.step() == stop_at) run.request_stop();
  }
  void after_evaluation(Run& run, const Metrics& /*metrics*/) override { note("evaluated", run); }
  void end(Run& run) override { note("end", run); }
  [[nodiscard]] nlohmann::json save() const override { return rates; }
  void restore(const nlohmann::json& state) override { state.get_to(rates); }
  void note(const char* what, const Run& run) {
    events += fmt::format("{} {}, ", what, run.step());
  }

  std::string events;
  std::vector<double> rates;
  uint64_t stop_at = 0;
};

Strings names_in(const fs::path& folder) {
  Strings names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

TEST_F(RunTest, HooksSeeLoopsThatAreCutToTheStepsLeft) {
  const auto recorder = std::make_shared<Recorder>();
  train("m", {"train.iterations_per_loop=4", "valid.every_steps=8"},
        {.max_steps = 10, .hooks = {recorder}});
  EXPECT_EQ(recorder->events,
            "begin 0, before 0, after 4, before 4, after 8, evaluated 8, before 8, after 10, "
            "evaluated 10, end 10, ");
}

TEST_F(RunTest, AHookStopsTheRunWhichIsStillValidatedAndFinished) {
  const auto recorder = std::make_shared<Recorder>();
  recorder->stop_at = 20;
  const TrainReport report = train("m", {}, {.hooks = {recorder}});
  EXPECT_TRUE(recorder->events.ends_with("after 20, evaluated 20, end 20, "));
  EXPECT_TRUE(report.stopped_early && report.best.finished);
}

TEST_F(RunTest, StepsAddUpAndMaxStepsIsATotal) {
  const Strings plain{"valid.fraction=0"};
  EXPECT_EQ(train("m", plain, {.steps = 70}).steps, 70);
  EXPECT_EQ(train("m", plain, {.steps = 70}).steps, 140);
  EXPECT_EQ(train("m", plain, {.max_steps = 100}).steps, 140);
  EXPECT_EQ(train("m", plain, {.max_steps = 150}).first_step, 140);
  train("whole", {"valid.fraction=0", "train.iterations_per_loop=1000"}, {.max_steps = 150});
  EXPECT_EQ(fs::path(weights_of("m")).filename(), fs::path(weights_of("whole")).filename());
  EXPECT_THAT(error_of([&] { train("m", plain, {.steps = 1, .max_steps = 1}); }),
              HasSubstr("both"));
  EXPECT_THAT(error_of([&] { train("m", plain, {.steps = 0}); }), HasSubstr("1 or more"));
}

TEST_F(RunTest, ARunThatFailsAgainAndAgainEndsAsAnUnbrokenOne) {
  for (const std::string optimizer : {"adagrad", "adam", "momentum", "ftrl"}) {
    const Strings settings{"optimizer.name=" + optimizer,
                           "optimizer.schedule=plateau",
                           "optimizer.plateau_patience=1",
                           "train.shards=3",
                           "model.batch_norm=true",
                           "model.dropout=0.1",
                           "train.checkpoint_steps=17",
                           "valid.every_steps=20",
                           "valid.patience=4",
                           "train.overwrite=false"};
    const auto unbroken = std::make_shared<Recorder>();
    const uint64_t steps = train(optimizer, settings, {.steps = 200, .hooks = {unbroken}}).steps;
    for (uint64_t step = 5; step < steps; step += 31) {
      const TrainSpec spec{.steps = 200,
                           .hooks = {std::make_shared<Recorder>(), std::make_shared<FailAt>(step)}};
      ASSERT_EQ(error_of([&] { train(optimizer + "2", settings, spec); }), "failed on purpose");
    }
    const auto resumed = std::make_shared<Recorder>();
    EXPECT_GT(train(optimizer + "2", settings, {.steps = 200, .hooks = {resumed}}).first_step, 0);
    EXPECT_EQ(manifest_of(optimizer + "2"), manifest_of(optimizer));
    EXPECT_EQ(resumed->rates, unbroken->rates);
  }
}

TEST_F(RunTest, SchedulesLowerTheRate) {
  const auto cosine = std::make_shared<Recorder>();
  train("c", {"optimizer.schedule=cosine", "train.iterations_per_loop=1"},
        {.max_steps = 4, .hooks = {cosine}});
  EXPECT_THAT(cosine->rates,
              testing::Pointwise(testing::DoubleNear(1e-3), std::vector{1.0, 0.854, 0.5, 0.146}));
  EXPECT_THAT(error_of([&] { train("c", {"optimizer.schedule=cosine"}, {.max_steps = 8}); }),
              HasSubstr("was to end at step 4"));

  const auto plateau = std::make_shared<Recorder>();
  train("p", {"optimizer.schedule=plateau", "optimizer.plateau_factor=0.5"}, {.hooks = {plateau}});
  EXPECT_EQ(plateau->rates.front(), 1);
  EXPECT_LE(plateau->rates.back(), 0.25);
}

TEST_F(RunTest, KeepsTheNewestCheckpointsAndExports) {
  write("m/checkpoints/notes.txt", "mine");
  const TrainReport report =
      train("m",
            {"train.checkpoint_steps=7", "train.keep_checkpoints=2", "valid.every_steps=10",
             "export.models=latest,best,final", "export.keep=2"},
            {.max_steps = 33});
  EXPECT_THAT(names_in(path("m/checkpoints")), ElementsAre("notes.txt", "step-28", "step-33"));
  EXPECT_THAT(names_in(path("m/export/latest")), ElementsAre("30", "33"));
  EXPECT_THAT(names_in(path("m/export/final")), ElementsAre("33"));
  EXPECT_EQ(names_in(path("m/export/best")).back(), std::to_string(report.best.step));
  EXPECT_TRUE(Predictor(path("m/export/final/33")).run().finished);
  EXPECT_EQ(Predictor(path("m/checkpoints/step-28")).run().step, 28);

  train("m", {"train.overwrite=true"}, {.max_steps = 2});
  EXPECT_THAT(names_in(path("m/checkpoints")), ElementsAre("notes.txt", "step-2"));
  EXPECT_THAT(names_in(path("m/export/latest")), ElementsAre());
}

TEST_F(RunTest, DamageToAnyFileOfACheckpointFallsBackToTheOneBefore) {
  const Strings settings{"train.checkpoint_steps=10", "train.max_steps=20"};
  train("m", settings);
  const std::string expected = manifest_of("m");
  Random random(1);
  for (int round = 0; round < 6; ++round) {
    for (const std::string& name : names_in(path("m/checkpoints/step-20"))) {
      const std::string file = "m/checkpoints/step-20/" + name;
      std::string bytes = contents_of(path(file));
      // Spaces in the index mean nothing, so the change is to a digit.
      bytes[bytes.find_first_of("0123456789", random.below(bytes.size() / 2))] ^= 1;
      if (round == 0) bytes.resize(bytes.size() / 2);
      if (name == "checkpoint.json") bytes.replace(bytes.find("checksum"), 0, round % 2, 'x');
      write(file, bytes);
      const uint64_t first_step = train("m", settings).first_step;
      // The last digit of a long fraction may not change its value.
      EXPECT_TRUE(first_step == 10 || name == "checkpoint.json") << name;
      ASSERT_EQ(manifest_of("m"), expected);
      ASSERT_EQ(Predictor(path("m")).checked_weights_name(), fs::path(weights_of("m")).filename());
    }
  }
  EXPECT_THAT(logged(), HasSubstr("the checkpoint of step 20 is damaged (checkpoint.json"));
}

TEST_F(RunTest, ARunCutIntoCallsKeepsItsSchedule) {
  for (int call = 0; call < 14; ++call) train("cut", {"optimizer.schedule=plateau"}, {.steps = 5});
  train("whole", {"optimizer.schedule=plateau"}, {.max_steps = 70});
  const auto last = [&](const std::string& dir) {
    return Predictor(path(dir + "/checkpoints/step-70")).checked_weights_name();
  };
  EXPECT_EQ(last("cut"), last("whole"));
}

TEST_F(RunTest, AFinishedRunIsNeverPatchedUpInSilence) {
  const TrainReport report = train("m");
  const std::string weights = contents_of(weights_of("m"));
  write(weights_of("m"), weights.substr(0, 100));
  EXPECT_THAT(error_of([&] { train("m"); }), HasSubstr("do not match their checksum"));
  write(weights_of("m"), weights);
  write(fmt::format("m/checkpoints/step-{}/checkpoint.json", report.steps), "");
  EXPECT_THAT(error_of([&] { train("m", {"train.max_steps=1"}); }),
              HasSubstr("no sound checkpoint"));
  EXPECT_EQ(Predictor(path("m")).run().step, report.best.step);
}

TEST_F(RunTest, ResumingNamesWhatHasChanged) {
  train("m", {"train.max_steps=5"});
  const std::string before = manifest_of("m");
  EXPECT_THAT(error_of([&] { train("m", {"model.hidden=4", "optimizer.learning_rate=0.5"}); }),
              AllOf(HasSubstr("model.hidden was [16,8], and is now [4]"),
                    HasSubstr("optimizer.learning_rate was 0.01, and is now 0.5")));
  const std::string text = contents_of(training_file());
  const std::string more = write("more.csv", clicks_csv(10, 3));
  EXPECT_THAT(error_of([&] { Estimator(config_for("m")).train({training_file(), more}); }),
              HasSubstr("more.csv is new"));
  write("train.csv",
        text.substr(0, text.size() - 2) + (text[text.size() - 2] == '1' ? "2\n" : "1\n"));
  EXPECT_THAT(error_of([&] { train("m"); }), HasSubstr("train.csv has changed"));
  EXPECT_EQ(manifest_of("m"), before);

  const std::string copy = write("copy.csv", text);
  EXPECT_EQ(
      Estimator(config_for("m", {"train.threads=3", "train.max_steps=6"})).train({copy}).first_step,
      5);
}

TEST_F(RunTest, AWarmStartOnTheSameRowsIsTheNextEpoch) {
  const Strings settings{"valid.fraction=0", "train.shuffle=false", "optimizer.name=adam",
                         "optimizer.warmup_steps=0", "model.embedding_decay=0"};
  train("day1", settings);
  RunConfig config = config_for("day2", {"valid.fraction=0", "train.shuffle=false"});
  config.start_from(path("day1"));
  const TrainReport report = Estimator(config).train({training_file()});
  EXPECT_EQ(report.first_step, 0);
  EXPECT_EQ(report.best.parent, fs::path(weights_of("day1")).filename());
  train("whole", settings, {.max_steps = 2 * report.steps});
  EXPECT_EQ(fs::path(weights_of("day2")).filename(), fs::path(weights_of("whole")).filename());

  EXPECT_THAT(
      error_of([&] { train("day3", {"train.warm_start=" + path("day1"), "model.hidden=4"}); }),
      HasSubstr("model.hidden was"));
  EXPECT_THAT(error_of([&] {
                train("day1", {"train.warm_start=" + path("day1"), "train.overwrite=true"});
              }),
              HasSubstr("a new model dir"));
}

TEST_F(RunTest, FuzzedSubmarineFilesLoadOrAreRefused) {
  const std::string sound =
      R"({"input": {"train_data": ["a"], "type": "libsvm"}, "model": {"name": "ctr.afm", "kwargs": {"num_features": 9}},
    "training": {"dropout": [0.3], "batch_norm": "false", "mode": "local"}, "resource": {"num_cpu": 1}})";
  Random random(1);
  int refused = 0;
  for (int i = 0; i < 500; ++i) {
    const std::string text =
        mutate(sound, {"[", "{", "null", "-1", "1e99", "\"\"", "\xff"}, random);
    refused += error_of([&] { RunConfig().load("f.json", text); }) == "no error" ? 0 : 1;
  }
  EXPECT_THAT(refused, AllOf(testing::Gt(250), testing::Lt(500)));
}

}  // namespace
}  // namespace fitmill

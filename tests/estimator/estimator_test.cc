#include <fcntl.h>

#include <numbers>
#include <set>

#include "estimator/estimator_support.h"
#include "fitmill/base/file.h"

namespace fitmill {
namespace {

TEST_F(EstimatorTest, EveryModelLearnsWithEveryOptimizer) {
  const std::string test = write("test.csv", clicks_csv(1000, 2));
  for (const std::string model : {"lr", "fm", "deepfm", "dlrm"}) {
    for (const std::string optimizer : {"adagrad", "adam", "momentum", "ftrl"}) {
      train(model + optimizer, {"model.name=" + model, "optimizer.name=" + optimizer,
                                "train.epochs=4", "valid.every_steps=100"});
      // The planted model scores 0.87, and the price alone 0.62.
      EXPECT_GT(evaluate(Predictor(path(model + optimizer)), {test})["auc"], 0.8)
          << model << " " << optimizer;
    }
  }
}

TEST_F(EstimatorTest, TheOtherModelsLearnAlikeOnAnyThreads) {
  const std::string test = write("test.csv", clicks_csv(1000, 2));
  for (const std::string model :
       {"nfm", "afm", "ccpm", "wide_deep", "dcn_v2", "final_mlp", "mlp"}) {
    for (const std::string threads : {"1", "3"}) {
      train(model + threads, {"model.name=" + model, "train.threads=" + threads, "train.shards=3",
                              "train.epochs=2", "model.dropout=0.1", "valid.every_steps=100"});
    }
    EXPECT_GT(evaluate(Predictor(path(model + "1")), {test})["auc"], 0.8) << model;
    EXPECT_EQ(manifest_of(model + "1"), manifest_of(model + "3")) << model;
  }
}

TEST_F(EstimatorTest, ThreadsAndTheCacheChangeNoBit) {
  for (const std::string model : {"deepfm", "dlrm"}) {
    for (const std::string shards : {"1", "2", "5"}) {
      std::set<std::string> results;
      for (const std::string threads : {"1", "2", "5"}) {
        train("m", {"model.name=" + model, "train.shards=" + shards, "train.threads=" + threads,
                    "train.epochs=2", "train.batch_size=200", "model.dropout=0.2",
                    "model.batch_norm=true", "model.l2=1e-4", "optimizer.name=adam",
                    "train.overwrite=true",
                    threads == "5" ? "cache.max_gigabytes=0" : "cache.max_gigabytes=1"});
        results.insert(contents_of(path("m/best/manifest.json")) + contents_of(weights_of("m")));
      }
      EXPECT_EQ(results.size(), 1) << model << " in " << shards;
    }
  }
}

TEST_F(EstimatorTest, SeedAndRegularisersEachChangeTheModel) {
  std::set<std::string> results;
  const std::vector<std::string> changes{"train.seed=0",
                                         "train.seed=1",
                                         "model.dropout=0.1",
                                         "model.batch_norm=true",
                                         "model.l2=0.01",
                                         "model.embedding_l2=0.01",
                                         "train.shuffle=false",
                                         "model.embedding_decay=0",
                                         "optimizer.schedule=cosine",
                                         "train.negative_rate=0.5"};
  for (const std::string& change : changes) {
    train(change, {change, "train.max_steps=20"});
    results.insert(contents_of(weights_of(change)));
  }
  EXPECT_EQ(results.size(), changes.size());
}

TEST_F(EstimatorTest, ShardsOfOneRowOrNoneAreWeightedRightly) {
  const auto loss_with = [&](const std::string& shards) {
    return train(shards, {"train.shards=" + shards, "train.batch_size=3", "train.shuffle=false",
                          "train.max_steps=50", "optimizer.name=momentum"})
        .best.validation.value()["log_loss"];
  };
  const double whole = loss_with("1");
  EXPECT_NEAR(loss_with("2"), whole, 1e-5);
  EXPECT_NEAR(loss_with("4"), whole, 1e-5);
  EXPECT_EQ(train("norm", {"train.shards=4", "train.batch_size=3", "train.max_steps=5",
                           "model.batch_norm=true"})
                .steps,
            5);
}

TEST_F(EstimatorTest, StopsEarlyAndKeepsTheBestModel) {
  const std::string valid = write("valid.csv", clicks_csv(1000, 2));
  Estimator estimator(config_for("m"));
  const TrainReport report = estimator.train_and_evaluate({training_file()}, {valid});
  EXPECT_TRUE(report.stopped_early);
  EXPECT_LT(report.best.step, report.steps);
  EXPECT_EQ(report.training_rows, 3000);
  EXPECT_EQ(estimator.evaluate({valid})["log_loss"], report.best.validation.value()["log_loss"]);
  EXPECT_TRUE(estimator.predictor().run().finished);
}

TEST_F(EstimatorTest, DefaultsDoNotExplodeOnVeryWideRows) {
  Random random(1);
  std::string text;
  for (int row = 0; row < 400; ++row) {
    text += std::to_string(row % 2);
    for (int id = 0; id < 4000; ++id)
      text += fmt::format(" {}:1", id * 4 + (id < 50 ? row % 2 : random.below(4)));
    text += '\n';
  }
  write("train.csv", text);
  EXPECT_LT(train("m", {"model.name=fm", "train.epochs=3"}).best.validation.value()["log_loss"],
            std::numbers::ln2);
}

TEST_F(EstimatorTest, OnePassWritesNoCache) {
  EXPECT_EQ(train("m", {"train.epochs=1"}).epochs.at(0).rows, 2700);
  EXPECT_FALSE(std::filesystem::exists(path("cache")));
}

TEST_F(EstimatorTest, ANanLeavesTheLastGoodModelUnfinished) {
  const std::string error = error_of([&] {
    train("m", {"optimizer.name=momentum", "optimizer.learning_rate=300", "valid.every_steps=1",
                "valid.patience=1000"});
  });
  EXPECT_THAT(error, HasSubstr("NaN or infinite"));
  EXPECT_THAT(logged(), HasSubstr("kept, marked unfinished"));
  EXPECT_FALSE(Predictor(path("m")).run().finished);
  EXPECT_THAT(error_of([&] { Predictor(path("m")).export_to(path("m.tar.gz")); }),
              HasSubstr("--allow-unfinished"));
  Predictor(path("m")).export_to(path("m.tar.gz"), Unfinished::kAllow);
  EXPECT_FALSE(Predictor(path("m.tar.gz")).run().finished);
}

TEST_F(EstimatorTest, AnotherRunsModelIsReplacedOnlyOnRequestAndOnlyByAModel) {
  train("m", {"train.max_steps=3"});
  const std::string first = weights_of("m");
  EXPECT_THAT(error_of([&] { train("m", {"train.seed=1"}); }), HasSubstr("holds another run"));
  EXPECT_THAT(
      error_of([&] { train("m", {"train.overwrite=true", "optimizer.learning_rate=1e30"}); }),
      HasSubstr("NaN"));
  EXPECT_EQ(Predictor(path("m")).run().step, 3);
  train("m", {"train.overwrite=true", "train.max_steps=4"});
  EXPECT_EQ(Predictor(path("m")).run().step, 4);
  EXPECT_FALSE(std::filesystem::exists(first));
}

TEST_F(EstimatorTest, TwoRunsCannotShareAModelDir) {
  const File lock(write("m/.lock", ""), O_RDWR);
  ASSERT_TRUE(lock.try_lock());
  EXPECT_THAT(error_of([&] { train("m"); }), HasSubstr("another run is using"));
}

TEST_F(EstimatorTest, TheHoldoutsOwnColumnIsNoFeature) {
  train("m", {"valid.group_column=user", "train.max_steps=1"});
  EXPECT_THAT(Predictor(path("m")).encoder().encoding().feature_names(),
              ElementsAre("price", "site"));
  EXPECT_THAT(logged(), HasSubstr("in whole groups by 'user'"));
}

TEST_F(EstimatorTest, KeptCellsStayText) {
  train("m", {"train.max_steps=1"});
  const std::string data = write("new.csv",
                                 "note,site,user,price\n=1+1,a,b,1\n\"x,\"\"y\",a,b,1\n-5.5,a,b,"
                                 "1\n-Xk_3,a,b,1\n+A1*2,a,b,1\n");
  std::string csv;
  predict(Predictor(path("m")), {data}, {{}, {"note"}},
          [&](std::string_view text) { csv += text; });
  using testing::StartsWith;
  EXPECT_THAT(split(csv, '\n'), ElementsAre("note,probability", StartsWith("'=1+1,0."),
                                            StartsWith("\"x,\"\"y\",0."), StartsWith("-5.5,0."),
                                            StartsWith("-Xk_3,0."), StartsWith("'+A1*2,0."), ""));
}

}  // namespace
}  // namespace fitmill

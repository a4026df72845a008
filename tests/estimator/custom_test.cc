#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/dropout.h>
#include <torch/nn/modules/linear.h>

#include "estimator/estimator_support.h"
#include "fitmill/models/layers.h"

namespace fitmill {
namespace {

using CustomTest = EstimatorTest;

// Of LibTorch's own layers, which draw from its generator and keep an integer buffer.
struct Stock : Model {
  explicit Stock(ModelBuilder& builder)
      : site(builder.field("site")),
        vectors(builder.embedding(4, 0.1)),
        norm(register_module("norm", torch::nn::BatchNorm1d(4))),
        dropout(
            register_module("dropout", torch::nn::Dropout(builder.param<double>("dropout", 0)))),
        logit(register_module("logit", torch::nn::Linear(4, builder.outputs()))),
        frozen(register_parameter("frozen", at::randn({4}), /*requires_grad=*/false)) {}

  at::Tensor forward(Input& input) override {
    return logit(dropout(norm(vectors.by_field(input).select(1, site)) + frozen)).squeeze(1);
  }

  int64_t site;
  Embedding vectors;
  torch::nn::BatchNorm1d norm;
  torch::nn::Dropout dropout;
  torch::nn::Linear logit;
  at::Tensor frozen;
};

TEST_F(CustomTest, LibTorchsOwnLayersTrainResumeAndLoadExactly) {
  const auto estimator = [&](const std::string& threads) {
    return Estimator(make_model<Stock>,
                     config_for(threads, {"train.threads=" + threads, "train.shards=3",
                                          "train.checkpoint_steps=20"}),
                     {{"dropout", "0.2"}});
  };
  estimator("1").train({training_file()}, {.max_steps = 90});
  EXPECT_EQ(error_of([&] {
              estimator("3").train({training_file()},
                                   {.max_steps = 90, .hooks = {std::make_shared<FailAt>(50)}});
            }),
            "failed on purpose");
  estimator("3").train({training_file()}, {.max_steps = 90});
  EXPECT_EQ(manifest_of("3"), manifest_of("1"));
  EXPECT_GT(estimator("3").evaluate({training_file()})["auc"], 0.75);
  EXPECT_THAT(error_of([&] { (void)Predictor(path("1")); }), HasSubstr("--plugin"));
}

TEST_F(CustomTest, AMistypedParamIsRefused) {
  EXPECT_THAT(error_of([&] {
                Estimator(make_model<Stock>, config_for("m"), {{"dropuot", "0.2"}})
                    .train({training_file()});
              }),
              AllOf(HasSubstr("no param 'dropuot'"), HasSubstr("it reads 'dropout'")));
}

// The rows of one table of 101, dealt out so that the last shards come up short or empty.
struct Rows {
  at::Generator random = at::detail::createCPUGenerator(1);
  at::Tensor numbers = at::randn({101, 3}, random);
  at::Tensor ids = at::randint(5, {101, 2}, random, at::kLong);
  at::Tensor labels = numbers.sum(1) + ids.select(1, 0);
  at::Tensor weights = at::ones({101});

  BatchStream operator()(const InputContext& context) const {
    return [*this, context,
            first = context.shard * context.batch_size]() mutable -> std::optional<TensorBatch> {
      const int64_t start = std::exchange(first, first + context.shards * context.batch_size);
      if (start >= 101) return std::nullopt;
      const auto some = [&](const at::Tensor& all) {
        return all.slice(0, start, start + context.batch_size);
      };
      return TensorBatch{some(numbers), some(ids), some(labels), some(weights)};
    };
  }
};

struct InputFnTest : EstimatorTest {
  [[nodiscard]] Estimator estimator(const std::string& model_dir,
                                    std::vector<std::string> settings = {}) const {
    settings.insert(settings.begin(),
                    {"data.task=regression", "train.batch_size=24", "optimizer.name=momentum"});
    return Estimator(config_for(model_dir, settings));
  }
};

TEST_F(InputFnTest, UnevenAndEmptyShardsAreWeightedRightly) {
  for (const std::string shards : {"1", "4", "8"})
    EXPECT_EQ(estimator(shards, {"train.shards=" + shards}).train(Rows()).steps, 5);
  const std::vector<float> whole = estimator("1").predict(Rows());
  ASSERT_EQ(whole.size(), 101);
  for (const std::string shards : {"4", "8"}) {
    EXPECT_THAT(estimator(shards).predict(Rows()),
                testing::Pointwise(testing::FloatNear(1e-4), whole));
    EXPECT_EQ(estimator(shards).evaluate(Rows()).rows, 101);
    EXPECT_EQ(estimator(shards).evaluate(Rows(), 2).rows, 48);
  }
}

TEST_F(InputFnTest, EachCallReadsItAgainAndAnInterruptedOneGoesOn) {
  const std::vector<std::string> settings{"train.shards=2", "train.checkpoint_steps=1"};
  estimator("whole", settings).train(Rows());
  EXPECT_EQ(estimator("whole", settings).train(Rows()).steps, 10);

  Estimator broken = estimator("broken", settings);
  broken.train(Rows());
  EXPECT_EQ(error_of([&] { broken.train(Rows(), {.hooks = {std::make_shared<FailAt>(8)}}); }),
            "failed on purpose");
  Rows others;
  others.numbers = others.numbers + 1;
  EXPECT_THAT(error_of([&] { broken.train(others); }), HasSubstr("other rows"));
  EXPECT_EQ(broken.train(Rows()).first_step, 7);
  EXPECT_EQ(manifest_of("broken"), manifest_of("whole"));
}

// CMake has mpirun start this.
using RanksTest = InputFnTest;

TEST_F(RanksTest, UnevenAndEmptyShardsGiveTheBitsOfOneProcess) {
  std::vector<TrainReport> reports;
  for (const std::string distribution : {"mpi", "none"}) {
    const std::vector<std::string> settings{"cluster.distribution=" + distribution,
                                            "train.shards=8", "model.batch_norm=true",
                                            "valid.every_steps=2"};
    // The second call starts from a checkpoint.
    for (int call = 0; call < 2; ++call)
      reports.push_back(estimator(distribution, settings).train_and_evaluate(Rows(), Rows()));
  }
  if (!reports[0].is_chief) return;
  EXPECT_GT(reports[0].messages, 0);
  EXPECT_EQ(reports[1].steps, 10);
  EXPECT_EQ(contents_of(weights_of("mpi")), contents_of(weights_of("none")));
}

TEST_F(InputFnTest, FilesScoreAsItsTensorsDo) {
  const Rows rows;
  estimator("m").train(rows);
  const auto cell = [](const at::Tensor& row, int64_t i) {
    return fmt::to_string(row[0][i].item<double>());
  };
  EXPECT_EQ(estimator("m")
                .predictor()
                .predict({"id0", "id1", "x0", "x1", "x2"},
                         {{cell(rows.ids, 0), cell(rows.ids, 1), cell(rows.numbers, 0),
                           cell(rows.numbers, 1), cell(rows.numbers, 2)}})
                .at(0),
            estimator("m").predict(rows)[0]);
}

TEST_F(InputFnTest, BadBatchesAreNamed) {
  EXPECT_THAT(error_of([&] { estimator("m", {"data.task=binary"}).train(Rows()); }),
              HasSubstr("expected 0 to 1 as a label"));
  Rows rows;
  rows.weights = -rows.weights;
  EXPECT_THAT(error_of([&] { estimator("m").train(rows); }),
              HasSubstr("weight of 0 or more, got -1"));
  rows.weights = at::ones({3});
  EXPECT_THAT(error_of([&] { estimator("m").train(rows); }), HasSubstr("whose first must agree"));
  EXPECT_FALSE(std::filesystem::exists(path("m")));
}

}  // namespace
}  // namespace fitmill

// tests/cli/test_devices.py has the rest. These put the device's kernels under the sanitizers.

#include <ATen/ATen.h>
#include <torch/nn/modules/linear.h>

#include "estimator/estimator_support.h"
#include "fitmill/models/layers.h"

namespace fitmill {
namespace {

using testing::FloatNear;
using testing::Not;
using testing::Pointwise;

struct DeviceTest : EstimatorTest {
  std::vector<float> predictions(const std::string& device, std::vector<std::string> settings,
                                 const ModelFn& model_fn = {}) {
    settings.insert(settings.begin(), {"train.device=" + device, "train.overwrite=true",
                                       "train.shards=1", "train.batch_size=70", "train.max_steps=9",
                                       "optimizer.epsilon=0.001", "model.embedding_size=5"});
    const RunConfig config = config_for(device, settings);
    Estimator estimator = model_fn ? Estimator(model_fn, config) : Estimator(config);
    estimator.train({training_file()});
    return estimator.predict({training_file()});
  }
};

TEST_F(DeviceTest, EveryKernelAgreesWithTheCpuAtOddSizes) {
  for (const std::vector<std::string>& settings : std::vector<std::vector<std::string>>{
           {"model.hidden=13,6", "model.dropout=0.2", "optimizer.name=adam"},
           {"model.name=dlrm", "model.bottom=7", "table.min_count=2"},
           {"model.name=nfm", "features.list=user", "optimizer.name=ftrl"}}) {
    const std::vector<float> expected = predictions("cpu", settings);
    EXPECT_THAT(predictions("simulated", settings), Pointwise(FloatNear(1e-4), expected));
  }
}

TEST_F(DeviceTest, Bf16IsCloseButNotTheSame) {
  const std::vector<float> exact = predictions("simulated", {"model.name=dlrm"});
  EXPECT_THAT(predictions("simulated", {"model.name=dlrm", "train.precision=bf16"}),
              AllOf(Pointwise(FloatNear(1e-2), exact), Not(Pointwise(FloatNear(1e-6), exact))));
}

struct Mixed : Model {
  explicit Mixed(ModelBuilder& builder)
      : vectors(builder.embedding(3, 0.1)),
        unused(builder.embedding(2, 0.1)),
        logit(register_module("logit", torch::nn::Linear(3, 1))) {}

  at::Tensor forward(Input& input) override {
    return logit(vectors.by_field(input).tanh().sum(1) + vectors.sum(input));
  }

  Embedding vectors;
  Embedding unused;
  torch::nn::Linear logit;
};

TEST_F(DeviceTest, ACustomModelMayMixInLibTorchsOwnLayers) {
  const std::vector<float> expected = predictions("cpu", {}, make_model<Mixed>);
  EXPECT_THAT(predictions("simulated", {}, make_model<Mixed>),
              Pointwise(FloatNear(1e-4), expected));
}

}  // namespace
}  // namespace fitmill

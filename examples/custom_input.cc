// Trains a built-in model on tensors that an input_fn makes up, until a hook is content.
//
//   example-custom-input MODEL_DIR

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>
#include <fitmill/estimator/estimator.h>

#include <iostream>

namespace {

// An endless stream for each shard. A row is positive if its first number, moved up or down by its
// id, is over 0.
fitmill::BatchStream made_up_rows(const fitmill::InputContext& context) {
  const at::Generator random = at::detail::createCPUGenerator(context.seed);
  return [random, rows = context.batch_size] {
    const at::Tensor numbers = at::randn({rows, 4}, random);
    const at::Tensor ids = at::randint(100, {rows, 1}, random, at::kLong);
    const at::Tensor labels = numbers.narrow(1, 0, 1).add(ids.remainder(3).sub(1)).gt(0);
    return fitmill::TensorBatch{.numbers = numbers, .ids = ids, .labels = labels};
  };
}

class StopWhenAccurate : public fitmill::Hook {
 public:
  void after_evaluation(fitmill::Run& run, const fitmill::Metrics& metrics) override {
    if (metrics["accuracy"] > 0.98) run.request_stop();
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw fitmill::Error("usage: example-custom-input MODEL_DIR");
  fitmill::RunConfig config{.model_dir = argv[1]};
  config.model.name = "wide_deep";
  config.valid.every_steps = 50;
  config.eval.steps = 20;

  fitmill::Estimator estimator(config);
  const fitmill::TrainSpec spec{.max_steps = 10'000,
                                .hooks = {std::make_shared<StopWhenAccurate>()}};
  const fitmill::TrainReport report =
      estimator.train_and_evaluate(made_up_rows, made_up_rows, spec);
  std::cout << report.steps << " steps, accuracy " << estimator.evaluate(made_up_rows)["accuracy"]
            << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

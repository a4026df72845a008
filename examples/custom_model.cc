// DeepFM as a custom model. Any LibTorch module or operation may stand beside Fitmill's table and
// layers. This file is built both as a program and as a plug-in:
//
//   example-custom-model DATA MODEL_DIR
//   fitmill train DATA --label click --model-dir MODEL_DIR --plugin my_deepfm.so

#include <fitmill/estimator/estimator.h>
#include <fitmill/models/plugin.h>

#include <iostream>

namespace {

class MyDeepFm : public fitmill::Model {
 public:
  explicit MyDeepFm(fitmill::ModelBuilder& builder)
      : vectors_(builder.embedding()), weights_(builder.embedding(1, 0)) {
    const auto layers = builder.param<std::vector<int64_t>>("layers", {128, 64});
    const int64_t inputs = builder.fields() * vectors_.width() + builder.numbers();
    slopes_ = add<fitmill::Dense>("slopes", builder, builder.numbers(), 1, 0);
    deep_ = add<fitmill::Mlp>("deep", builder, inputs, layers);
    logit_ = add<fitmill::Dense>("logit", builder, deep_->outputs(), builder.outputs());
    builder.allow_replay();
  }

  at::Tensor forward(fitmill::Input& input) override {
    const at::Tensor linear = weights_.sum(input) + slopes_->forward(input.numbers());
    const at::Tensor pairs = vectors_.pair_sum(input);
    const at::Tensor deep = deep_->forward(input, vectors_.concat(input, input.numbers()));
    return linear + pairs + logit_->forward(deep);
  }

 private:
  fitmill::Embedding vectors_;
  fitmill::Embedding weights_;
  std::shared_ptr<fitmill::Dense> slopes_;
  std::shared_ptr<fitmill::Mlp> deep_;
  std::shared_ptr<fitmill::Dense> logit_;
};

}  // namespace

#ifdef AS_PLUGIN
FITMILL_PLUGIN(MyDeepFm);
#else
int main(int argc, char** argv) try {
  if (argc != 3) throw fitmill::Error("usage: example-custom-model DATA MODEL_DIR");
  const fitmill::RunConfig config{.model_dir = argv[2], .data = {.label = {"click"}}};
  fitmill::Estimator estimator(fitmill::make_model<MyDeepFm>, config, {{"layers", "64,32"}});
  estimator.train({argv[1]});
  std::cout << describe(estimator.evaluate({argv[1]})) << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
#endif

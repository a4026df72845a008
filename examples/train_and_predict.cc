// Trains on a CSV file of `site,hour,click`, and scores two rows that are held in memory.
//
//   example-train-and-predict DATA MODEL_DIR

#include <fitmill/estimator/estimator.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw fitmill::Error("usage: example-train-and-predict DATA MODEL_DIR");

  fitmill::RunConfig config{.model_dir = argv[2]};
  config.data.label = {"click"};
  config.model.name = "fm";
  fitmill::Estimator estimator(config);
  estimator.train({argv[1]});

  const fitmill::Predictor model = estimator.predictor();
  for (const float probability : model.predict({"site", "hour"}, {{"news", "9"}, {"games", ""}})) {
    std::cout << probability << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

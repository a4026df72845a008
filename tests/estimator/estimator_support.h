#pragma once

#include "fitmill/estimator/estimator.h"
#include "support.h"

namespace fitmill {

/// Fails in the loop that reaches a step, as a crash would.
struct FailAt : Hook {
  explicit FailAt(uint64_t at) : step(at) {}
  void after_loop(Run& run) override {
    if (run.step() >= step) throw Error("failed on purpose");
  }
  uint64_t step;
};

struct EstimatorTest : InFolder {
  [[nodiscard]] RunConfig config_for(const std::string& model_dir,
                                     const std::vector<std::string>& assignments = {}) const {
    RunConfig config;
    config.model_dir = path(model_dir);
    config.data.label = {"click"};
    config.model.hidden = {16, 8};
    config.cache.dir = path("cache");
    for (const std::string& assignment : assignments) config.settings().assign(assignment);
    return config;
  }

  /// 3000 clicks, unless train.csv has been written.
  std::string training_file() {
    if (!std::filesystem::exists(path("train.csv"))) write("train.csv", clicks_csv(3000, 1));
    return path("train.csv");
  }

  TrainReport train(const std::string& model_dir, const std::vector<std::string>& assignments = {},
                    const TrainSpec& spec = {}) {
    return Estimator(config_for(model_dir, assignments)).train({training_file()}, spec);
  }

  /// The best model's manifest, which names its weights by their checksum.
  [[nodiscard]] std::string manifest_of(const std::string& model_dir) const {
    return contents_of(path(model_dir + "/best/manifest.json"));
  }

  [[nodiscard]] std::string weights_of(const std::string& model_dir) const {
    const auto manifest = nlohmann::json::parse(manifest_of(model_dir));
    return path(model_dir + "/best/" + manifest["weights"].get<std::string>());
  }
};

}  // namespace fitmill

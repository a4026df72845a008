#pragma once

#include "fitmill/estimator/estimator.h"
#include "support.h"

namespace fitmill {

struct EstimatorTest : InFolder {
  /// Trains on 3000 clicks, unless train.csv has been written.
  TrainReport train(const std::string& model_dir,
                    const std::vector<std::string>& assignments = {}) {
    if (!std::filesystem::exists(path("train.csv"))) write("train.csv", clicks_csv(3000, 1));
    Config config{
        .data = {.label = "click"}, .model = {.hidden = {16, 8}}, .cache = {path("cache")}};
    for (const std::string& assignment : assignments) config.settings().assign(assignment);
    return Estimator(path(model_dir), config).train({path("train.csv")});
  }

  [[nodiscard]] std::string weights_of(const std::string& model_dir) const {
    const auto manifest =
        nlohmann::json::parse(contents_of(path(model_dir + "/best/manifest.json")));
    return path(model_dir + "/best/" + manifest["weights"].get<std::string>());
  }
};

}  // namespace fitmill

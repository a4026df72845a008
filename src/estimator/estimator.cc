#include "fitmill/estimator/estimator.h"

#include <utility>

#include "estimator/defaults.h"
#include "estimator/run.h"

namespace fitmill {

Estimator::Estimator(std::filesystem::path model_dir, Config config)
    : model_dir_(std::move(model_dir)), config_(std::move(config)) {
  config_.settings().check();
}

TrainReport Estimator::train(const std::vector<std::string>& data,
                             const std::vector<std::string>& valid) {
  ModelDir::check(model_dir_, config_.train.overwrite);
  ThreadPool pool(config_.train.threads);
  TrainingData rows(data, valid, config_, pool);
  const Config config = with_defaults(config_, rows.found(), rows.validation_rows().count() > 0);
  rows.use_cache(config);
  return Run(model_dir_, config, rows, pool).train();
}

Metrics Estimator::evaluate(const std::vector<std::string>& data) const {
  return fitmill::evaluate(predictor(), data,
                           {config_.data, static_cast<size_t>(config_.train.threads)});
}

void Estimator::export_model(const std::filesystem::path& archive) const {
  fitmill::export_model(model_dir_, archive);
}

DataReport inspect_data(const std::vector<std::string>& data, Config config) {
  config.settings().check();
  ThreadPool pool(config.train.threads);
  const Survey found = survey(list_files(data), config, /*holds_out=*/true, pool);
  return {found.source.row_count(), found.source.schema(), found.features.encoding.labels,
          found.features.columns};
}

}  // namespace fitmill

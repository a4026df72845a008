#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "fitmill/bundle/bundle.h"
#include "fitmill/features/named_rows.h"

namespace fitmill {

/// A trained model, ready to score rows. Copies share it. Thread-safe.
class Predictor {
 public:
  /// Loads a model dir's best model, a bundle folder or a model.tar.gz, and checks that its probe
  /// rows score as they did when it was saved.
  explicit Predictor(const std::filesystem::path& model);

  /// The probability of the positive label for each row. A row has a cell for each of `columns`,
  /// written as in a file. Columns are bound by name, and those that the model lacks are ignored.
  [[nodiscard]] std::vector<float> predict(const std::vector<std::string>& columns,
                                           const std::vector<std::vector<std::string>>& rows) const;

  /// The same, for a model that was trained on libsvm files.
  [[nodiscard]] std::vector<float> predict(const std::vector<SparseRow>& rows) const;

  [[nodiscard]] const RunRecord& run() const;
  [[nodiscard]] const Encoder& encoder() const;
  [[nodiscard]] const Network& network() const;

  /// What the model is and how it was made.
  [[nodiscard]] nlohmann::json summary() const;

 private:
  friend void export_model(const std::filesystem::path& model, const std::filesystem::path& archive,
                           Unfinished unfinished);

  struct Loaded;

  std::shared_ptr<const Loaded> loaded_;
};

/// Whether `path` is meant as a model rather than as data.
bool is_model(const std::filesystem::path& path);

/// `Predictor::summary`, for people.
std::string describe_model(const nlohmann::json& summary);

}  // namespace fitmill

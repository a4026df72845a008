#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "fitmill/bundle/bundle.h"
#include "fitmill/features/named_rows.h"
#include "fitmill/models/model_fn.h"

namespace fitmill {

enum class Unfinished : uint8_t { kRefuse, kAllow };

/// A custom model as ONNX, with which a bundle needs no model_fn. Its inputs are `numbers` and, for
/// each embedding, `vectors0` and so on, of [rows, fields, width]. Its output is `logits`.
struct Graph {
  std::string onnx;
  /// Those of the embeddings.
  std::vector<int64_t> widths;
};

/// A trained model, ready to score rows. Copies share it. Thread-safe.
class Predictor {
 public:
  /// Loads a model dir's best model, a bundle folder or a model.tar.gz, local or remote, and checks
  /// that its probe rows score as they did when it was saved. A custom model needs its `model_fn`,
  /// unless it has a Graph. It scores on `device`, which is named as in `train.device`.
  explicit Predictor(const std::filesystem::path& model, const ModelFn& model_fn = {},
                     const std::string& device = "cpu");

  /// The names of the values that each row gets: `probability` of the positive label, `prediction`
  /// for regression, or `probability_CLASS` for each class. With several heads, each starts with
  /// its label's column.
  [[nodiscard]] std::vector<std::string> outputs() const;

  /// The outputs of each row in turn. A row has a cell for each of `columns`, written as in a file.
  /// Columns are bound by name, and those that the model lacks are ignored.
  [[nodiscard]] std::vector<float> predict(const std::vector<std::string>& columns,
                                           const std::vector<std::vector<std::string>>& rows) const;

  /// The same, for a model that was trained on libsvm or libffm files.
  [[nodiscard]] std::vector<float> predict(const std::vector<SparseRow>& rows) const;

  /// The same, for a model that was trained on arrays. `values` holds each row's in turn.
  [[nodiscard]] std::vector<float> predict_arrays(std::span<const float> values) const;

  [[nodiscard]] const RunRecord& run() const;
  [[nodiscard]] const Encoder& encoder() const;
  [[nodiscard]] const Network& network() const;

  /// What the model is and how it was made.
  [[nodiscard]] nlohmann::json summary() const;

  /// The name of the weights file, which holds its checksum. Throws unless every byte agrees.
  /// `between_pieces` is called after each megabyte.
  [[nodiscard]] std::string checked_weights_name(
      const std::function<void()>& between_pieces = {}) const;

  /// Checks the model and writes it as a tar.gz file, with any `graph`, which must score alike.
  void export_to(const std::filesystem::path& archive, Unfinished unfinished = Unfinished::kRefuse,
                 const Graph& graph = {}) const;

 private:
  struct Loaded;
  std::shared_ptr<const Loaded> loaded_;
};

/// What the outputs of one of a model's heads start with.
std::string output_prefix(std::span<const Labels> labels, size_t head);

/// Whether `path` is meant as a model rather than as data.
bool is_model(const std::filesystem::path& path);

/// `Predictor::summary`, for people.
std::string describe_model(const nlohmann::json& summary);

}  // namespace fitmill

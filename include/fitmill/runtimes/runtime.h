#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "fitmill/base/model_source.h"
#include "fitmill/runtimes/signature.h"

namespace fitmill {

/// An error that calls for an HTTP status of its own, such as 415.
class Refusal : public Error {
 public:
  Refusal(int status, Error error) : Error(std::move(error)), status_(status) {}

  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

/// One request's rows, and what became of them. Reuse one, to reuse its memory.
struct Call {
  size_t rows = 0;
  /// In the signature's order. An input of cells may have a single one, which all rows share.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::exception_ptr failure;
};

/// How often a feature has had no value, or one that the model does not know.
struct FeatureHealth {
  std::string name;
  uint64_t rows = 0;
  uint64_t missing = 0;
  /// Nothing for a number.
  std::optional<uint64_t> unseen;
  /// As shares of the training sample, and of the validation rows, if the model records them.
  std::optional<double> missing_in_training;
  std::optional<double> unseen_in_training;
};

/// A model that runs in this process. Thread-safe.
class Runtime {
 public:
  virtual ~Runtime() = default;

  /// As the Open Inference Protocol names it.
  [[nodiscard]] virtual std::string_view platform() const = 0;
  [[nodiscard]] virtual const Signature& signature() const = 0;

  /// Whether a few rows are likely to take only microseconds.
  [[nodiscard]] virtual bool is_quick() const = 0;
  /// Whether calls cost less together.
  [[nodiscard]] virtual bool gains_from_batches() const = 0;

  /// Whether a row's result is known to depend on the other rows of its call.
  [[nodiscard]] virtual bool mixes_rows() const { return false; }

  /// Sets each call's outputs, or its failure. No call affects another's result.
  virtual void predict(std::span<Call* const> calls) const = 0;

  [[nodiscard]] virtual std::vector<FeatureHealth> health() const { return {}; }
};

struct Message {
  std::string body;
  std::string content_type;
};

/// A model behind a script, which reads and writes bodies itself. Thread-safe.
class Handler {
 public:
  virtual ~Handler() = default;

  /// How many calls it can work on at once.
  [[nodiscard]] virtual size_t workers() const = 0;
  [[nodiscard]] virtual bool is_ready() const = 0;

  struct Traits {
    /// Whether it takes and gives the bodies of TensorFlow Serving as they are.
    bool speaks_tf_serving = false;
    /// Whether it is known to, because it leaves reading to the default handler.
    bool reads_npy = false;
  };
  [[nodiscard]] virtual Traits traits() const = 0;

  [[nodiscard]] virtual Message invoke(std::string_view body, std::string_view content_type,
                                       std::string_view accept) const = 0;
};

using LoadedModel = std::variant<std::unique_ptr<Runtime>, std::unique_ptr<Handler>>;

/// Whether a source is one of Fitmill's own models, with no script. True if it is not there.
bool is_bundle(const ModelSource& source);

/// Works out what kind of model it is, and returns once it can answer. A script's call fails after
/// `call_seconds`.
LoadedModel load_model(const ModelSource& source, double call_seconds);

}  // namespace fitmill

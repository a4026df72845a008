#pragma once
#include <nlohmann/json.hpp>

#include "fitmill/estimator/config.h"
#include "fitmill/features/encoder.h"
#include "fitmill/metrics/outcomes.h"

namespace fitmill {

struct Network;

/// The rows that a run trains on.
class TrainingData {
 public:
  virtual ~TrainingData() = default;

  struct Facts {
    /// In an epoch, or 0 if there are no epochs.
    uint64_t rows = 0;
    /// The labels and weights of some rows.
    Batch sample;
    double keys_per_row = 0;
    std::vector<ColumnReport> columns;
    /// What the rows come from, to tell whether a later call has the same.
    nlohmann::json identity;
    /// The same for a stream, which only a call that was interrupted must repeat.
    std::string stream_identity;
  };

  [[nodiscard]] virtual const Facts& facts() const = 0;
  [[nodiscard]] virtual const Encoder& encoder() const = 0;

  /// Gets ready to feed a run of `config`, which has no setting left open.
  virtual void start(const RunConfig& config, bool is_read_again) = 0;

  /// Moves to a step, counted from 0.
  virtual void seek(uint64_t step) = 0;

  /// Gives a shard its part of the step, on any thread. At the end of the rows, all are empty.
  virtual void take(size_t shard, Batch& out) = 0;
};

/// The rows that a model is measured on.
class EvaluationData {
 public:
  virtual ~EvaluationData() = default;

  /// 0 if that is not known.
  [[nodiscard]] virtual uint64_t row_count() const = 0;

  /// For each head, with the rows in an order that does not depend on the threads.
  virtual std::vector<Outcomes> score(const Network& network) = 0;

  /// For each field of a table, how many rows had a key that the last network scored lacked. Empty
  /// if that is not known.
  [[nodiscard]] virtual std::vector<uint64_t> unseen() const { return {}; }
};

}  // namespace fitmill

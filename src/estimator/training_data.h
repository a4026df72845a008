#pragma once

#include <nlohmann/json.hpp>

#include "fitmill/base/range.h"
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

  /// Gets ready to feed some `shards` of a run of `config`, which has no setting left open.
  virtual void start(const RunConfig& config, Range shards, bool is_read_again) = 0;

  /// Moves to a step, counted from 0.
  virtual void seek(uint64_t step) = 0;

  /// Gives a shard its part of the step, on any thread. At the end of the rows, all are empty.
  virtual void take(size_t shard, Batch& out) = 0;
};

/// What a network says of some rows.
struct Scores {
  /// For each head, with the rows in an order that does not depend on the threads.
  std::vector<Outcomes> heads;
  /// For each field of a table, how many rows had a key that it lacked. Empty if that is not known.
  std::vector<uint64_t> unseen;
};

/// The rows that a model is measured on.
class EvaluationData {
 public:
  virtual ~EvaluationData() = default;

  /// 0 if that is not known.
  [[nodiscard]] virtual uint64_t row_count() const = 0;

  /// Scores one of `parts` runs of the rows, which may be empty.
  virtual Scores score_part(const Network& network, size_t part, size_t parts) = 0;

  /// Checks the outcomes of all parts, joined in order, and adds what only the whole has.
  virtual void complete(std::vector<Outcomes>& heads) const = 0;

  Scores score(const Network& network) {
    Scores scores = score_part(network, 0, 1);
    complete(scores.heads);
    return scores;
  }
};

}  // namespace fitmill

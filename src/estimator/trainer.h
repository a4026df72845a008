#pragma once

#include "estimator/training_data.h"
#include "estimator/training_state.h"

namespace fitmill {

/// What a run takes its steps with. Its subclasses take them in different places.
class Trainer : public TrainingState {
 public:
  using RatesOfStep = std::function<Rates(uint64_t step)>;
  /// How many keys have been counted, and how many of those are admitted.
  using KeyTally = std::pair<size_t, size_t>;

  using TrainingState::TrainingState;

  /// Those whose rows this process takes.
  [[nodiscard]] virtual Range shards() const { return {0, shard_count_}; }

  /// Goes through the first `steps`, which are an epoch. From then on, only the keys that came
  /// `least` times in them are given rows.
  virtual KeyTally count_keys(TrainingData& data, uint64_t steps, uint32_t least);

  /// Call it after loading and counting, and before those below.
  virtual void start() = 0;

  /// Takes `steps`, counted from 0, or as many as `data` has. A step whose loss is not finite
  /// changes no weight, and is the last.
  virtual Stretch take_steps(TrainingData& data, Range steps, const RatesOfStep& rates) = 0;

  /// These are as of the last step.
  virtual Scores validate(EvaluationData& data) { return data.score(network_); }
  const Counters& counters() {
    update_host();
    return counters_;
  }
  const Network& network() {
    update_host();
    return network_;
  }
  DenseState dense_state() {
    update_host();
    return dense_updater_.state();
  }

  /// Not null if `network` has only a part of the table.
  virtual SplitTable* split_table() { return nullptr; }

 protected:
  using Keys = std::span<const std::span<const uint64_t>>;

  virtual void update_host() {}

  /// For each of the first `steps`, gives `count` the keys of each of its own shards.
  void list_keys(TrainingData& data, uint64_t steps, const std::function<void(Keys)>& count);
};

}  // namespace fitmill

#pragma once

#include "estimator/training_data.h"
#include "fitmill/estimator/input_fn.h"

namespace fitmill {

/// Training rows from an input_fn. The config's batch size and shards have been chosen.
class TrainingTensors final : public TrainingData {
 public:
  /// Opens each shard's stream for a call that began at `first_step`, and takes the form of a row
  /// from the first batches, unless an encoding is `known`.
  TrainingTensors(const Data& data, const RunConfig& config, uint64_t first_step,
                  const Encoding* known);

  [[nodiscard]] const Facts& facts() const override { return facts_; }
  [[nodiscard]] const Encoder& encoder() const override { return *encoder_; }
  void start(const RunConfig& config, Range shards, bool is_read_again) override;
  void seek(uint64_t step) override;
  void take(size_t shard, Batch& out) override;

 private:
  struct Shard {
    BatchStream stream;
    /// Its first batch, until that is taken.
    std::optional<TensorBatch> first;

    std::optional<TensorBatch> next();
  };

  std::vector<Shard> shards_;
  std::unique_ptr<Encoder> encoder_;
  Facts facts_;
  bool is_repeatable_;
  /// The step whose batches come next.
  uint64_t step_;
};

/// Labelled rows from an input_fn, which is opened anew each time. The encoder and the pool must
/// outlive this.
class EvaluationTensors final : public EvaluationData {
 public:
  /// The batch size and shards of `train` have been chosen.
  EvaluationTensors(InputFn input_fn, const Encoder& encoder, TrainOptions train,
                    const EvalOptions& options, ThreadPool& pool);

  [[nodiscard]] uint64_t row_count() const override { return 0; }
  Scores score_part(const Network& network, size_t part, size_t parts) override;
  void complete(std::vector<Outcomes>& heads) const override;

 private:
  InputFn input_fn_;
  const Encoder& encoder_;
  TrainOptions train_;
  uint64_t steps_;
  ThreadPool& pool_;
};

/// The outputs of each row of a single shard.
std::vector<float> predict_tensors(const InputFn& input_fn, const Encoder& encoder,
                                   const Network& network, TrainOptions train);

}  // namespace fitmill

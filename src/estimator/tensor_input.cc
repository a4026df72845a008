#include "estimator/tensor_input.h"

#include "estimator/tensor_encoding.h"
#include "fitmill/base/checksum.h"
#include "fitmill/base/file.h"
#include "fitmill/models/network.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

// In place of the step at which a call of `train` began.
constexpr uint64_t kScoring = UINT64_MAX;

// A shard with no part of the batch gets no stream.
BatchStream open_stream(const InputFn& input_fn, const TrainOptions& train, size_t shard,
                        uint64_t first_step) {
  const int64_t batch_size = nth_part(train.batch_size, train.shards, shard).size();
  if (batch_size == 0) return {};
  return input_fn({static_cast<int64_t>(shard), train.shards, batch_size,
                   derive_seed(train.seed, SeedUse::kInput, first_step, shard)});
}

// The next batch with any rows. A stream is never called again once it has ended.
std::optional<TensorBatch> pull(BatchStream& stream) {
  const ShardScope scope;
  while (stream) {
    std::optional<TensorBatch> batch = stream();
    if (!batch) stream = nullptr;
    if (batch && count_rows(*batch) > 0) return batch;
  }
  return std::nullopt;
}

}  // namespace

std::optional<TensorBatch> TrainingTensors::Shard::next() {
  return first ? std::exchange(first, std::nullopt) : pull(stream);
}

TrainingTensors::TrainingTensors(const Data& data, const RunConfig& config, uint64_t first_step,
                                 const Encoding* known)
    : is_repeatable_(data.is_repeatable), step_(first_step) {
  if (config.train.epochs > 1 || config.train.negative_rate < 1)
    throw Error(
        "train.epochs and train.negative_rate are for files; an input_fn repeats or drops rows "
        "itself");
  std::vector<Batch> firsts(config.train.shards);
  std::vector<RowRef> rows;
  std::string bytes;
  for (size_t number = 0; number < firsts.size(); ++number) {
    Shard& shard =
        shards_.emplace_back(open_stream(data.input_fn, config.train, number, first_step));
    shard.first = pull(shard.stream);
    if (!shard.first) continue;
    if (!encoder_)
      encoder_ = std::make_unique<Encoder>(
          known != nullptr ? *known : encoding_for(*shard.first, config.data));
    Batch& batch = firsts[number];
    encode_tensors(*encoder_, *shard.first, Labelled::kYes, batch);
    for (size_t row = 0; row < batch.rows; ++row) rows.push_back({&batch, row});
    bytes.append(bytes_of(batch.keys))
        .append(bytes_of(batch.numbers))
        .append(bytes_of(batch.labels));
    if (batch.weights.empty() != rows[0].batch->weights.empty())
      throw Error("input_fn: only some batches have weights");
  }
  if (!encoder_) throw Error("the input_fn gave no rows");
  gather(encoder_->layout(), rows, facts_.sample);
  facts_.keys_per_row = encoder_->layout().fields;
  facts_.identity = "input_fn";
  if (is_repeatable_) facts_.stream_identity = checksum_of(bytes);
}

void TrainingTensors::start(const RunConfig& /*config*/, Range shards, bool /*is_read_again*/) {
  for (size_t number = 0; number < shards_.size(); ++number) {
    if (!shards.contains(number)) shards_[number] = {};
  }
}

void TrainingTensors::seek(uint64_t step) {
  for (; is_repeatable_ && step_ < step; ++step_) {
    for (Shard& shard : shards_) shard.next();
  }
  step_ = step + 1;
}

void TrainingTensors::take(size_t shard, Batch& out) {
  if (const auto batch = shards_[shard].next())
    return encode_tensors(*encoder_, *batch, Labelled::kYes, out);
  gather(encoder_->layout(), {}, out);
}

EvaluationTensors::EvaluationTensors(InputFn input_fn, const Encoder& encoder, TrainOptions train,
                                     const EvalOptions& options, ThreadPool& pool)
    : input_fn_(std::move(input_fn)),
      encoder_(encoder),
      train_(std::move(train)),
      steps_(options.steps > 0 ? options.steps : UINT64_MAX),
      pool_(pool) {
  if (!options.group_column.empty() || !options.slices.empty())
    throw Error("eval.group_column and eval.slices name columns of files, which an input_fn lacks");
}

Scores EvaluationTensors::score_part(const Network& network, size_t part, size_t parts) {
  const Range own = nth_part(train_.shards, parts, part);
  std::vector<BatchStream> streams(own.size());
  for (size_t shard = 0; shard < streams.size(); ++shard)
    streams[shard] = open_stream(input_fn_, train_, own.begin + shard, kScoring);
  std::vector by_shard(streams.size(), network.heads.no_outcomes());
  pool_.run(streams.size(), [&](size_t shard, size_t /*thread*/) {
    Batch batch;
    Input input;
    std::vector<float> predictions;
    for (uint64_t step = 0; step < steps_; ++step) {
      const auto tensors = pull(streams[shard]);
      if (!tensors) break;
      encode_tensors(encoder_, *tensors, Labelled::kYes, batch);
      batch.weights.resize(batch.rows, 1.0F);
      network.score(batch, input, predictions);
      network.heads.add_outcomes(predictions, batch, by_shard[shard]);
    }
  });
  Scores scores{network.heads.no_outcomes()};
  for (const auto& some : by_shard) append(scores.heads, some);
  return scores;
}

void EvaluationTensors::complete(std::vector<Outcomes>& heads) const {
  if (heads[0].scores.empty()) throw Error("the input_fn gave no rows to evaluate");
}

std::vector<float> predict_tensors(const InputFn& input_fn, const Encoder& encoder,
                                   const Network& network, TrainOptions train) {
  train.shards = 1;
  BatchStream stream = open_stream(input_fn, train, 0, kScoring);
  Batch batch;
  Input input;
  std::vector<float> some;
  std::vector<float> all;
  while (const auto tensors = pull(stream)) {
    encode_tensors(encoder, *tensors, Labelled::kNo, batch);
    network.score(batch, input, some);
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

}  // namespace fitmill

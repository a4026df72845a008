#include "estimator/team/parameter_server.h"

#include "distribute/switchboard.h"
#include "estimator/owners.h"
#include "estimator/team/team_trainer.h"
#include "fitmill/base/log.h"

namespace fitmill {
namespace {

using distribute::Call;
using distribute::Packer;
using distribute::Unpacker;

// One server's part of a model. Each worker's part of a step is an update of its own.
class ServedModel final : public TrainingState {
 public:
  ServedModel(const Parts& parts, const distribute::Cluster& cluster)
      : TrainingState(parts),
        owners_(*this, cluster.index, cluster.servers.size()),
        pieces_(dense_updater_.pieces_of(owners_.blocks())),
        workers_(cluster.workers.size()) {
    dense_rule_.l2 /= workers_.size();
    for (const at::Tensor& parameter : network_.replica.parameters())
      dense_gradients_.emplace_back().resize(parameter.numel());
  }

  void learn(size_t rank, Rates rates, Unpacker& request) {
    // An update is of the last fetch, which may have been another worker's.
    std::vector<ShardRows> shards = fetch(rank);
    const std::span<const EmbeddingSpec> embeddings = network_.table.embeddings();
    for (ShardRows& shard : shards) {
      for (size_t e = 0; e < embeddings.size(); ++e)
        shard.matrices[e] = const_cast<float*>(
            request.items<float>(shard.keys->keys().size() * embeddings[e].width).data());
    }
    DenseUpdater::Gradients dense(dense_gradients_.size());
    for (const auto& [parameter, offset, weights] : pieces_) {
      request.copy_to(std::span(dense_gradients_[parameter]).subspan(offset, weights.size()));
      dense[parameter] = {dense_gradients_[parameter].data()};
    }
    begin_update(rates);
    owners_.update(shards, dense);
    end_update(1.0 / workers_.size());
  }

  std::string lend_for_step(size_t rank, Unpacker& request) {
    std::vector<Shard>& shards = workers_.at(rank);
    size_t count = 0;
    for (; !request.is_done(); ++count)
      (count < shards.size() ? shards[count] : shards.emplace_back())
          .keys.assign(request.items<uint64_t>());
    shards.resize(count);
    fetch(rank);
    Packer reply;
    for (const Shard& shard : shards) {
      for (const Buffer<float>& matrix : shard.matrices) reply.add(matrix);
    }
    for (const DenseUpdater::Piece& piece : pieces_) reply.add(piece.weights);
    return reply.take();
  }

  std::string answer(Call call, Unpacker& request) {
    Packer reply;
    if (call == Call::kPutRows) {
      unpack_rows(request, network_.table, pool_);
    } else if (call == Call::kTakeRows) {
      const size_t partition = request.one<size_t>() % kPartitions;
      pack_rows(network_.table, partition, request.one<size_t>(), reply);
    } else if (call == Call::kPutDense) {
      for (const std::span<float> values : dense_values()) request.copy_to(values);
    } else if (call == Call::kTakeDense) {
      for (const std::span<float> values : dense_values()) reply.add(values);
      reply.add_one(counters_);
    } else if (call == Call::kCountKeys) {
      const auto least = request.one<uint32_t>();
      if (!counts_) counts_ = std::make_unique<KeyCounts>(least);
      if (request.is_done())
        return reply.add_one(counts_->tally().first).add_one(counts_->tally().second).take();
      add_counts(std::array{request.items<uint64_t>()});
    } else {
      const auto keys = request.items<uint64_t>();
      Buffer<float> rows(keys.size() * (network_.table.width() + 1));
      lend_rows(network_.table, keys, rows.data());
      reply.add(rows);
    }
    return reply.take();
  }

 private:
  struct Shard {
    DistinctKeys keys;
    std::vector<Buffer<float>> matrices;
  };

  std::vector<ShardRows> fetch(size_t rank) {
    std::vector<ShardRows> shards;
    const std::span<const EmbeddingSpec> embeddings = network_.table.embeddings();
    for (auto& [keys, matrices] : workers_.at(rank)) {
      ShardRows& shard = shards.emplace_back(&keys);
      matrices.resize(embeddings.size());
      for (size_t e = 0; e < embeddings.size(); ++e) {
        matrices[e].resize(keys.keys().size() * embeddings[e].width);
        shard.matrices.push_back(matrices[e].data());
      }
    }
    owners_.fetch(shards);
    return shards;
  }

  [[nodiscard]] std::vector<std::span<float>> dense_values() const {
    return dense_updater_.values_of(owners_.blocks());
  }

  Owners owners_;
  std::vector<DenseUpdater::Piece> pieces_;
  /// The keys that each has last asked for.
  std::vector<std::vector<Shard>> workers_;
  std::vector<Buffer<float>> dense_gradients_;
};

class Server {
 public:
  Server(const distribute::Cluster& cluster, distribute::Patience patience, RunConfig config,
         const ModelFn& model_fn, ThreadPool& pool)
      : cluster_(cluster),
        config_(std::move(config)),
        model_fn_(model_fn),
        pool_(pool),
        switchboard_(cluster, patience) {}

  void serve() {
    log::info("Serving as {}, to {} worker(s).", cluster_.name_of_server(cluster_.index),
              cluster_.workers.size());
    switchboard_.serve([&](Call call, size_t rank, Unpacker& request) {
      if (call == Call::kStep) return step(rank, request);
      const std::scoped_lock lock(mutex_);
      if (call != Call::kConfigure) return model().answer(call, request);
      configure(Briefing::unpack(request.text()));
      return std::string();
    });
  }

 private:
  void configure(Briefing briefing) {
    config_.settings().restore(briefing.settings);
    const Encoder encoder(briefing.encoding.get<Encoding>());
    const Heads heads(encoder.encoding().targets.labels, briefing.heads);
    model_ = std::make_unique<ServedModel>(
        TrainingState::Parts{config_, model_fn_, encoder.layout(), heads, pool_}, cluster_);
    // They are added up on the chief.
    if (cluster_.index > 0) briefing.counters.evicted = 0;
    model_->set_counters(briefing.counters);
    if (config_.train.keep_checkpoints > 0) signals_.emplace();
  }

  ServedModel& model() {
    if (!model_) throw Error("it has been restarted, and has lost its part of the model");
    return *model_;
  }

  std::string step(size_t rank, Unpacker& request) {
    const auto header = request.one<StepRequest>();
    if (header.has_gradients) {
      const std::scoped_lock lock(mutex_);
      model().learn(rank, {header.dense_rate, header.table_rate}, request);
    }
    switchboard_.note_progress(rank, header.step);
    if (!header.has_keys) return "";
    switchboard_.await_progress(header.step -
                                std::min<uint64_t>(header.step, config_.cluster.staleness));
    const std::scoped_lock lock(mutex_);
    return model().lend_for_step(rank, request);
  }

  const distribute::Cluster& cluster_;
  RunConfig config_;
  const ModelFn& model_fn_;
  ThreadPool& pool_;
  /// The chief is told of a signal, and needs the servers for its last checkpoint.
  std::optional<DeferredSignals> signals_;
  std::mutex mutex_;
  std::unique_ptr<ServedModel> model_;
  distribute::Switchboard switchboard_;
};

}  // namespace

void serve_parameters(const distribute::Cluster& cluster, distribute::Patience patience,
                      const RunConfig& config, const ModelFn& model_fn, ThreadPool& pool) {
  Server(cluster, patience, config, model_fn, pool).serve();
}

size_t pack_rows(const Table& table, size_t partition, size_t first, Packer& message) {
  constexpr size_t kMostBytes = size_t{64} << 20;
  if (first >= table.size_of(partition)) return first;
  const std::vector<uint64_t> keys = table.index().keys_of(partition, table.size_of(partition));
  size_t row = 0;
  for (const kernels::In& slab : table.slabs_of(partition)) {
    if (row >= first && (row - first) * table.stride() * sizeof(float) >= kMostBytes) break;
    if (row >= first)
      message.add(std::span(keys).subspan(row, slab.count))
          .add(std::span(slab.data, slab.count * slab.stride));
    row += slab.count;
  }
  return row;
}

size_t unpack_rows(Unpacker& message, Table& table, ThreadPool& pool) {
  size_t count = 0;
  while (!message.is_done()) {
    const auto keys = message.items<uint64_t>();
    const auto rows = message.items<float>(keys.size() * table.stride());
    table.put(keys, {rows.data(), keys.size(), table.stride(), table.stride()}, pool);
    count += keys.size();
  }
  return count;
}

}  // namespace fitmill

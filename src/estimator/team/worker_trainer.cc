#include "estimator/team/worker_trainer.h"

#include <cmath>

#include "fitmill/kernels/elementwise.h"

namespace fitmill {

using distribute::Call;
using distribute::Packer;
using distribute::Unpacker;

WorkerTrainer::WorkerTrainer(const Parts& parts, distribute::ServerLink& link)
    : TeamTrainer(parts, link, link.cluster().workers.size()),
      link_(link),
      servers_(link.cluster().servers.size()),
      shards_(*this, shards()) {}

void WorkerTrainer::brief(const Briefing& briefing) {
  std::vector<Packer> requests = link_.requests(Call::kConfigure);
  for (Packer& request : requests) request.add(briefing.pack());
  link_.call(std::move(requests));
  link_.admit_evaluator();
  TeamTrainer::brief(briefing);
}

Trainer::KeyTally WorkerTrainer::count_together(TrainingData& data, uint64_t steps,
                                                uint32_t least) {
  const auto begin = [&] {
    std::vector<Packer> requests = link_.requests(Call::kCountKeys);
    for (Packer& request : requests) request.add_one(least);
    return requests;
  };
  list_keys(data, shards_.size() == 0 ? 0 : steps, [&](Keys keys) {
    std::vector<Packer> requests = begin();
    for (size_t server = 0; const std::vector<uint64_t>& some : deal_keys(keys, servers_))
      requests[server++].add(some);
    link_.call(std::move(requests));
  });
  team_.gather("");
  KeyTally tally;
  for (const std::string& bytes :
       team_.is_chief() ? link_.call(begin()) : std::vector<std::string>()) {
    Unpacker reply(bytes);
    tally.first += reply.one<size_t>();
    tally.second += reply.one<size_t>();
  }
  return tally;
}

void WorkerTrainer::start_together() {
  for (size_t server = 0; server < servers_ && team_.is_chief(); ++server) {
    for (size_t p = partitions_of(server).begin; p < partitions_of(server).end; ++p) {
      for (size_t row = 0; row < network_.table.size_of(p);) {
        Packer rows;
        row = pack_rows(network_.table, p, row, rows);
        link_.call(server, Call::kPutRows, std::move(rows));
      }
    }
    Packer dense;
    for (const std::span<float> values : dense_updater_.values_of(blocks_of(server)))
      dense.add(values);
    link_.call(server, Call::kPutDense, dense);
  }
  share_chiefs_weights();
}

// Servers have no buffers, and no frozen weights.
void WorkerTrainer::share_chiefs_weights() {
  const std::vector<NamedTensor> state = network_.replica.state();
  Packer message;
  for (const NamedTensor& named : state) message.add(memory_of(named.tensor));
  const std::string bytes = team_.broadcast(message.take());
  Unpacker chiefs(bytes);
  for (const NamedTensor& named : state) chiefs.copy_to(memory_of(named.tensor));
  shards_.share_buffers();
}

// One call to each server hands in a step's gradients, and brings what the next step needs.
Stretch WorkerTrainer::step_together(TrainingData& data, Range steps,
                                     std::span<const Rates> rates) {
  if (team_.rank() >= workers_) return {};
  if (!std::exchange(is_stale_, true)) network_.table = empty_table();
  Stretch loop;
  StepRequest header;
  const auto next_requests = [&](uint64_t step, bool has_keys) {
    header.step = step;
    header.has_keys = has_keys;
    std::vector<Packer> requests = link_.requests(Call::kStep);
    for (Packer& request : requests) request.add_one(header);
    if (std::exchange(header.has_gradients, false)) add_gradients(requests);
    return requests;
  };
  for (uint64_t step = steps.begin; step < steps.end && !std::isnan(loop.loss); ++step) {
    std::vector<Packer> requests = next_requests(step, true);
    shards_.load(data, step);
    fetch_for_step(std::move(requests));
    const size_t rows = shards_.rows();
    if (rows == 0) continue;
    // Its share of the step's rows is taken to be that of the shards.
    const double share = static_cast<double>(shards_.size()) / shard_count_;
    shards_.find_gradients(step, loss_scale(rows) * share);
    loop.add({step + 1 - steps.begin - loop.steps, rows, 0,
              std::isfinite(shards_.loss()) ? shards_.loss() / share : NAN});
    if (std::isnan(loop.loss)) break;
    shards_.average_buffers(shards_.buffers());
    const Rates own = rates[step - steps.begin];
    header = {.has_gradients = true, .dense_rate = own.dense, .table_rate = own.table};
  }
  link_.call(next_requests(steps.end, false));
  return loop;
}

void WorkerTrainer::add_gradients(std::span<Packer> requests) {
  const std::span<const EmbeddingSpec> embeddings = network_.table.embeddings();
  const DenseUpdater::Gradients dense = shards_.dense_gradients();
  for (size_t server = 0; server < servers_; ++server) {
    for (const ShardRows& shard : shards_.vector_gradients()) {
      for (size_t e = 0; e < embeddings.size(); ++e)
        requests[server].add(
            rows_in(*shard.keys, partitions_of(server), shard.matrices[e], embeddings[e].width));
    }
    for (const auto& [parameter, offset, weights] : dense_updater_.pieces_of(blocks_of(server))) {
      std::vector<const float*> terms = dense[parameter];
      for (const float*& term : terms) term += offset;
      sum_.resize(weights.size());
      kernels::sum_tree(terms, sum_);
      requests[server].add(sum_);
    }
  }
}

void WorkerTrainer::fetch_for_step(std::vector<Packer> requests) {
  const std::span<const EmbeddingSpec> embeddings = network_.table.embeddings();
  const std::vector<ShardRows> shards = shards_.vectors();
  for (size_t server = 0; server < servers_; ++server) {
    for (const ShardRows& shard : shards)
      requests[server].add(shard.keys->keys_of(partitions_of(server)));
  }
  const std::vector<std::string> replies = link_.call(std::move(requests));
  for (size_t server = 0; server < servers_; ++server) {
    Unpacker reply(replies[server]);
    for (const ShardRows& shard : shards) {
      for (size_t e = 0; e < embeddings.size(); ++e)
        reply.copy_to(
            rows_in(*shard.keys, partitions_of(server), shard.matrices[e], embeddings[e].width));
    }
    for (const DenseUpdater::Piece& piece : dense_updater_.pieces_of(blocks_of(server)))
      reply.copy_to(piece.weights);
  }
}

// An evaluator scores all the rows, and without one the workers share them.
Scores WorkerTrainer::score_together(EvaluationData& data) {
  if (team_.is_chief()) take_dense();
  share_chiefs_weights();
  const bool has_evaluator = !team_.broadcast(team_.size() > workers_ ? "evaluator" : "").empty();
  if (team_.rank() == workers_) return data.score_part(network_, 0, 1);
  return has_evaluator ? Scores{heads().no_outcomes()}
                       : data.score_part(network_, team_.rank(), workers_);
}

void WorkerTrainer::read(const DistinctKeys& keys, kernels::Out rows) {
  std::vector<Packer> requests = link_.requests(Call::kLendRows);
  for (size_t server = 0; server < servers_; ++server)
    requests[server].add(keys.keys_of(partitions_of(server)));
  const std::vector<std::string> replies = link_.call(std::move(requests));
  for (size_t server = 0; server < servers_; ++server)
    Unpacker(replies[server]).copy_to(rows_in(keys, partitions_of(server), rows.data, rows.stride));
}

void WorkerTrainer::take_dense() {
  const std::vector<std::string> replies = link_.call(link_.requests(Call::kTakeDense));
  counters_.evicted = 0;
  for (size_t server = 0; server < servers_; ++server) {
    Unpacker reply(replies[server]);
    for (const std::span<float> values : dense_updater_.values_of(blocks_of(server)))
      reply.copy_to(values);
    const auto theirs = reply.one<Counters>();
    counters_.updates = theirs.updates;
    // They add the same terms in different orders, and no row may be ahead of the clock.
    counters_.clock = std::max(counters_.clock, theirs.clock);
    counters_.evicted += theirs.evicted;
  }
}

void WorkerTrainer::update_host() {
  if (!std::exchange(is_stale_, false)) return;
  take_dense();
  network_.table.set_clock(counters_.clock);
  for (size_t server = 0; server < servers_; ++server) {
    for (size_t p = partitions_of(server).begin; p < partitions_of(server).end; ++p) {
      for (size_t count = 1; count > 0;) {
        const std::string bytes = link_.call(
            server, Call::kTakeRows, Packer().add_one(p).add_one(network_.table.size_of(p)));
        Unpacker rows(bytes);
        count = unpack_rows(rows, network_.table, pool_);
      }
    }
  }
}

}  // namespace fitmill

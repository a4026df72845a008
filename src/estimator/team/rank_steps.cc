#include "estimator/team/rank_steps.h"

#include <cmath>
#include <numeric>

#include "estimator/team/team_trainer.h"
#include "fitmill/kernels/elementwise.h"
#include "fitmill/models/tensors.h"

namespace fitmill {

using distribute::one;

RankSteps::RankSteps(TrainingState& state, distribute::Team& team,
                     std::unique_ptr<device::DeviceShard> on_device)
    : state_(state),
      team_(team),
      own_(shards_of(team.rank())),
      shards_(state, own_, std::move(on_device)),
      owners_(state, team.rank(), team.size()),
      headers_ahead_(state.shard_count_),
      losses_(state.shard_count_),
      buffers_(state.shard_count_),
      group_(std::bit_ceil(state.shard_count_)),
      fullest_(team.size()) {
  for (size_t rank = 0; rank < team.size(); ++rank) {
    pieces_.push_back(
        state.dense_updater_.pieces_of(state.dense_updater_.share(rank, team.size())));
    group_ = std::gcd(group_, shards_of(rank).end);
  }
  for_each_peer([&](size_t rank) {
    for (size_t number = shards_of(rank).begin; number < shards_of(rank).end; ++number) {
      guests_.emplace_back(rank, number).matrices.resize(state.network_.table.embeddings().size());
      for (const at::Tensor& buffer : state.network_.replica.buffers())
        buffers_[number].push_back(buffer.clone());
    }
  });
  std::ranges::move(shards_.buffers(), buffers_.begin() + own_.begin);
  for (const at::Tensor& parameter : state.network_.replica.parameters()) {
    for (Buffer<float>& sum : sums_.emplace_back(state.shard_count_ / group_))
      sum.resize(parameter.numel());
  }
}

Range RankSteps::shards_of(size_t rank) const {
  return nth_part(state_.shard_count_, team_.size(), rank);
}

template <class Visit>
void RankSteps::for_each_peer(const Visit& visit) {
  for (size_t rank = 0; rank < team_.size(); ++rank) {
    if (rank != team_.rank()) visit(rank);
  }
}

template <class Memory>
void RankSteps::list_by_shard(const Memory& memory_of_shard) {
  for_each_peer([&](size_t rank) {
    for (size_t number = own_.begin; number < own_.end; ++number)
      team_.send(rank, memory_of_shard(number));
  });
  for (const Guest& guest : guests_) team_.receive(guest.rank, memory_of_shard(guest.number));
}

Stretch RankSteps::take(TrainingData& data, Range steps, std::span<const Rates> rates) {
  load_ahead(data, steps.begin);
  team_.trade();
  list_keys_ahead();
  team_.trade();

  Stretch loop;
  for (uint64_t step = steps.begin; step < steps.end; ++step) {
    const size_t rows = advance();
    if (rows == 0) break;
    const bool has_next = step + 1 < steps.end;
    list_rows();
    if (has_next) load_ahead(data, step + 1);
    team_.trade();

    shards_.find_gradients(step, state_.loss_scale(rows));
    const std::vector<ShardRows> sparse = list_vector_gradients();
    const DenseUpdater::Gradients dense = list_dense_gradients();
    list_reports();
    if (has_next) list_keys_ahead();
    team_.trade();
    const double loss = std::accumulate(losses_.begin(), losses_.end(), 0.0);
    loop.add({1, rows, 0, std::isfinite(loss) ? loss : NAN});
    if (std::isnan(loop.loss)) break;

    state_.begin_update(rates[step - steps.begin]);
    owners_.update(sparse, dense, std::ranges::max(fullest_));
    state_.end_update();
    shards_.average_buffers(buffers_);
    list_weights();
  }
  team_.trade();
  return loop;
}

void RankSteps::load_ahead(TrainingData& data, uint64_t step) {
  shards_.load_ahead(data, step);
  for (size_t i = 0; i < own_.size(); ++i) {
    const auto& [batch, input] = shards_.feed_ahead(i);
    headers_ahead_[own_.begin + i] = {static_cast<uint32_t>(batch.rows), input.distinct().starts()};
  }
  list_by_shard([&](size_t number) { return one(headers_ahead_[number]); });
}

void RankSteps::list_keys_ahead() {
  for_each_peer([&](size_t rank) {
    for (size_t i = 0; i < own_.size(); ++i)
      team_.send(rank, shards_.feed_ahead(i).input.distinct().keys_of(
                           nth_part(kPartitions, team_.size(), rank)));
  });
  for (Guest& guest : guests_)
    team_.receive(guest.rank, guest.keys_ahead.take_part(headers_ahead_[guest.number].starts,
                                                         state_.partitions_));
}

// Returns the step's rows, over all shards.
size_t RankSteps::advance() {
  shards_.advance();
  const std::span<const EmbeddingSpec> embeddings = state_.network_.table.embeddings();
  for (Guest& guest : guests_) {
    std::swap(guest.keys, guest.keys_ahead);
    for (size_t e = 0; e < embeddings.size(); ++e)
      guest.matrices[e].resize(guest.keys.keys().size() * embeddings[e].width);
  }
  size_t rows = 0;
  for (const Header& header : headers_ahead_) rows += header.rows;
  return rows;
}

// By shard.
std::vector<ShardRows> RankSteps::with_guests(std::vector<ShardRows> own) {
  std::vector<ShardRows> all(state_.shard_count_);
  std::ranges::move(own, all.begin() + own_.begin);
  for (Guest& guest : guests_) {
    all[guest.number].keys = &guest.keys;
    for (Buffer<float>& matrix : guest.matrices)
      all[guest.number].matrices.push_back(matrix.data());
  }
  return all;
}

// Visits what each peer owns of this rank's shards, and what this rank owns of each peer's.
template <class OfOwn, class OfGuest>
void RankSteps::for_each_matrix(std::span<const ShardRows> all, const OfOwn& of_own,
                                const OfGuest& of_guest) {
  const std::span<const EmbeddingSpec> embeddings = state_.network_.table.embeddings();
  for_each_peer([&](size_t rank) {
    for (const ShardRows& shard : all.subspan(own_.begin, own_.size())) {
      for (size_t e = 0; e < embeddings.size(); ++e)
        of_own(rank, rows_in(*shard.keys, nth_part(kPartitions, team_.size(), rank),
                             shard.matrices[e], embeddings[e].width));
    }
  });
  for (Guest& guest : guests_) {
    for (Buffer<float>& matrix : guest.matrices) of_guest(guest.rank, matrix);
  }
}

void RankSteps::list_rows() {
  const std::vector<ShardRows> all = with_guests(shards_.vectors());
  owners_.fetch(all);
  for_each_matrix(
      all, [&](size_t rank, std::span<float> rows) { team_.receive(rank, rows); },
      [&](size_t rank, std::span<float> rows) { team_.send(rank, rows); });
}

std::vector<ShardRows> RankSteps::list_vector_gradients() {
  std::vector<ShardRows> all = with_guests(shards_.vector_gradients());
  for_each_matrix(
      all, [&](size_t rank, std::span<float> rows) { team_.send(rank, rows); },
      [&](size_t rank, std::span<float> rows) { team_.receive(rank, rows); });
  return all;
}

// Returns a term for each group.
DenseUpdater::Gradients RankSteps::list_dense_gradients() {
  const DenseUpdater::Gradients by_shard = shards_.dense_gradients();
  const Range own_groups{own_.begin / group_, own_.end / group_};
  const size_t slices = group_ == 1 ? 0 : state_.pool_.size();
  state_.pool_.run(slices, [&](size_t slice, size_t /*thread*/) {
    const ShardScope scope;
    std::vector<const float*> terms(group_);
    for (const auto& [parameter, offset, weights] :
         state_.dense_updater_.pieces_of(state_.dense_updater_.share(slice, slices))) {
      for (size_t group = 0; group < own_groups.size(); ++group) {
        for (size_t i = 0; i < group_; ++i)
          terms[i] = by_shard[parameter][group * group_ + i] + offset;
        kernels::sum_tree(terms,
                          {&sums_[parameter][own_groups.begin + group][offset], weights.size()});
      }
    }
  });

  DenseUpdater::Gradients terms(sums_.size());
  for (size_t parameter = 0; parameter < sums_.size(); ++parameter) {
    for (const Buffer<float>& sum : sums_[parameter]) terms[parameter].push_back(sum.data());
    if (group_ == 1) std::ranges::copy(by_shard[parameter], terms[parameter].begin() + own_.begin);
  }
  for_each_peer([&](size_t rank) {
    for (const auto& [parameter, offset, weights] : pieces_[rank]) {
      for (size_t group = own_groups.begin; group < own_groups.end; ++group)
        team_.send(rank, std::span(terms[parameter][group] + offset, weights.size()));
    }
    for (const auto& [parameter, offset, weights] : pieces_[team_.rank()]) {
      for (size_t group = shards_of(rank).begin / group_; group < shards_of(rank).end / group_;
           ++group)
        team_.receive(rank, std::span(&sums_[parameter][group][offset], weights.size()));
    }
  });
  return terms;
}

void RankSteps::list_reports() {
  for (size_t i = 0; i < own_.size(); ++i) losses_[own_.begin + i] = shards_.loss(i);
  list_by_shard([&](size_t number) { return one(losses_[number]); });
  for (size_t i = 0; i < buffers_[0].size(); ++i)
    list_by_shard([&](size_t number) { return memory_of(buffers_[number][i]); });
  fullest_[team_.rank()] = owners_.fullest();
  for_each_peer([&](size_t rank) {
    team_.send(rank, one(fullest_[team_.rank()]));
    team_.receive(rank, one(fullest_[rank]));
  });
}

void RankSteps::list_weights() {
  for_each_peer([&](size_t rank) {
    for (const DenseUpdater::Piece& piece : pieces_[team_.rank()]) team_.send(rank, piece.weights);
    for (const DenseUpdater::Piece& piece : pieces_[rank]) team_.receive(rank, piece.weights);
  });
}

}  // namespace fitmill

#pragma once

#include "distribute/team.h"
#include "estimator/owners.h"
#include "estimator/shards.h"

namespace fitmill {

/// The steps of one rank. Each takes two rounds:
///
/// 1. Owners send rows, and the dense weights that they last updated. With these go the counts of
///    the next step's keys.
/// 2. Shards send gradients to their owners. With these go the next step's keys.
class RankSteps {
 public:
  /// `state` and `team` must outlive it. `on_device` may be null.
  RankSteps(TrainingState& state, distribute::Team& team,
            std::unique_ptr<device::DeviceShard> on_device);

  void start() { shards_.share_buffers(); }

  /// All ranks return the same.
  Stretch take(TrainingData& data, Range steps, std::span<const Rates> rates);

 private:
  struct Header {
    uint32_t rows = 0;
    DistinctKeys::Starts starts{};
  };

  /// What this rank has of another's shard.
  struct Guest {
    size_t rank = 0;
    size_t number = 0;
    DistinctKeys keys;
    DistinctKeys keys_ahead;
    /// For each embedding, the weights of `keys`, and later their gradients.
    std::vector<Buffer<float>> matrices;
  };

  [[nodiscard]] Range shards_of(size_t rank) const;
  template <class Visit>
  void for_each_peer(const Visit& visit);
  /// Lists a value for each shard, to be passed from its rank to all others.
  template <class Memory>
  void list_by_shard(const Memory& memory_of_shard);

  void load_ahead(TrainingData& data, uint64_t step);
  void list_keys_ahead();
  size_t advance();
  [[nodiscard]] std::vector<ShardRows> with_guests(std::vector<ShardRows> own);
  template <class OfOwn, class OfGuest>
  void for_each_matrix(std::span<const ShardRows> all, const OfOwn& of_own,
                       const OfGuest& of_guest);
  void list_rows();
  std::vector<ShardRows> list_vector_gradients();
  DenseUpdater::Gradients list_dense_gradients();
  void list_reports();
  void list_weights();

  TrainingState& state_;
  distribute::Team& team_;
  Range own_;
  Shards shards_;
  Owners owners_;
  std::vector<Guest> guests_;

  /// By shard.
  std::vector<Header> headers_ahead_;
  std::vector<double> losses_;
  std::vector<Shards::Buffers> buffers_;

  /// So many shards' dense gradients are summed before they are sent. They are a subtree of the
  /// fixed tree, so that changes no bit.
  size_t group_;
  /// For each parameter and group. Of another rank's group, only this rank's part is touched.
  std::vector<std::vector<Buffer<float>>> sums_;

  /// By rank.
  std::vector<std::vector<DenseUpdater::Piece>> pieces_;
  std::vector<size_t> fullest_;
};

}  // namespace fitmill

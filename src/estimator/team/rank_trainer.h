#pragma once

#include <mutex>

#include "bundle/table_arrays.h"
#include "estimator/team/rank_steps.h"
#include "estimator/team/team_trainer.h"

namespace fitmill {

/// Trains in lockstep with the other ranks, to the same bits as one process. Each rank has some of
/// the shards, and owns some of the table's partitions and of the dense weights.
class RankTrainer final : public TeamTrainer, private SplitTable {
 public:
  RankTrainer(const Parts& parts, distribute::Team& team);

  [[nodiscard]] bool loads_everywhere() const override { return true; }
  void check_folder(const std::filesystem::path& model_dir) override;
  SplitTable* split_table() override { return this; }

 private:
  [[nodiscard]] std::unique_ptr<device::DeviceShard> device_for(const TrainOptions& train) const;

  KeyTally count_together(TrainingData& data, uint64_t steps, uint32_t least) override;
  void start_together() override;
  Stretch step_together(TrainingData& data, Range steps, std::span<const Rates> rates) override;
  Scores score_together(EvaluationData& data) override;
  void obey_own(Order what, distribute::Unpacker& arguments) override;
  void update_host() override;

  void read(const DistinctKeys& keys, kernels::Out rows) override;
  /// A round in which each rank may ask for rows. Returns whether any is still at work.
  bool trade_rows(const DistinctKeys* keys, kernels::Out rows);
  void lend_until_all_are_done();

  PartitionCounts sizes() override;
  std::vector<WrittenPart> write(const TableArray& array, const std::filesystem::path& file,
                                 uint64_t offset) override;
  std::vector<WrittenPart> write_together(distribute::Unpacker& arguments);
  void gather_state();

  RankSteps steps_;
  /// For the calls that come from several threads.
  std::mutex mutex_;
  bool is_scoring_ = false;
  /// For the chief: whether others have newer optimizer state and sizes than it has seen.
  bool is_stale_ = true;
  PartitionCounts sizes_{};
};

}  // namespace fitmill

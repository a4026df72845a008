#pragma once

#include "distribute/server_link.h"
#include "estimator/shards.h"
#include "estimator/team/parameter_server.h"
#include "estimator/team/team_trainer.h"

namespace fitmill {

/// Trains against parameter servers, at its own pace within a loop. The chief hands the model to
/// the servers at the start, and fetches all of it in order to save it.
class WorkerTrainer final : public TeamTrainer {
 public:
  /// `link` must outlive it.
  WorkerTrainer(const Parts& parts, distribute::ServerLink& link);

  [[nodiscard]] bool loads_everywhere() const override { return false; }
  void brief(const Briefing& briefing) override;

 private:
  KeyTally count_together(TrainingData& data, uint64_t steps, uint32_t least) override;
  void start_together() override;
  Stretch step_together(TrainingData& data, Range steps, std::span<const Rates> rates) override;
  Scores score_together(EvaluationData& data) override;
  void read(const DistinctKeys& keys, kernels::Out rows) override;
  void update_host() override;
  [[nodiscard]] int signal() const override {
    return std::max(TeamTrainer::signal(), link_.signal());
  }

  void add_gradients(std::span<distribute::Packer> requests);
  void fetch_for_step(std::vector<distribute::Packer> requests);
  void take_dense();
  void share_chiefs_weights();

  [[nodiscard]] Range partitions_of(size_t server) const {
    return nth_part(kPartitions, servers_, server);
  }
  [[nodiscard]] Range blocks_of(size_t server) const {
    return dense_updater_.share(server, servers_);
  }

  distribute::ServerLink& link_;
  size_t servers_;
  Shards shards_;
  Buffer<float> sum_;
  bool is_stale_ = false;
};

}  // namespace fitmill

#pragma once

#include "distribute/team.h"
#include "distribute/wire.h"
#include "estimator/team/briefing.h"
#include "estimator/trainer.h"
#include "fitmill/base/signals.h"

namespace fitmill {

/// One process's part in training with others. The chief alone has the run, with its hooks and its
/// model dir. Each call on the chief's trainer is an order, which all the team then carry out
/// together, while the others `obey`.
class TeamTrainer : public Trainer, protected FarTable {
 public:
  /// The first `workers` of `team` take rows. It must outlive this.
  TeamTrainer(const Parts& parts, distribute::Team& team, size_t workers);

  [[nodiscard]] Range shards() const final { return shards_of(team_.rank()); }

  /// Whether each process loads its own part of a model, rather than the chief all of it.
  [[nodiscard]] virtual bool loads_everywhere() const = 0;

  /// For the chief. It returns once the others are ready.
  virtual void brief(const Briefing& briefing);
  /// Throws if the team cannot save models there.
  virtual void check_folder(const std::filesystem::path& /*model_dir*/) {}
  KeyTally count_keys(TrainingData& data, uint64_t steps, uint32_t least) final;
  void start() final;
  Stretch take_steps(TrainingData& data, Range steps, const RatesOfStep& rates) final;
  Scores validate(EvaluationData& data) final;
  void dismiss() { order(Order::kLeave); }

  /// In the steps alone.
  [[nodiscard]] distribute::Team::Traffic traffic() const { return traffic_; }

  /// For the others, once they are ready. It returns when they are dismissed.
  void obey(TrainingData& data, EvaluationData* validation);

 protected:
  enum class Order : uint8_t {
    kCount,
    kStart,
    kStep,
    kValidate,
    kLeave,
    // For `obey_own`.
    kLookIn,
    kLendRows,
    kSendState,
    kWrite,
  };

  void order(Order what, distribute::Packer arguments = {});
  virtual void obey_own(Order /*what*/, distribute::Unpacker& /*arguments*/) {}

  /// What these return is added up over the team.
  virtual KeyTally count_together(TrainingData& data, uint64_t steps, uint32_t least) = 0;
  virtual Stretch step_together(TrainingData& data, Range steps, std::span<const Rates> rates) = 0;
  virtual Scores score_together(EvaluationData& data) = 0;
  virtual void start_together() = 0;

  /// One that asks this process, or a server, to stop. Or 0.
  [[nodiscard]] virtual int signal() const { return DeferredSignals::pending(); }

  [[nodiscard]] Range shards_of(size_t rank) const {
    return rank < workers_ ? nth_part(shard_count_, workers_, rank) : Range{};
  }

  distribute::Team& team_;
  size_t workers_;

 private:
  KeyTally run_count(TrainingData& data, uint64_t steps, uint32_t least);
  Stretch run_steps(TrainingData& data, Range steps, std::span<const Rates> rates);
  Scores run_validation(EvaluationData& data);
  void run_start();

  bool saves_checkpoints_;
  /// The chief decides when all stop, and ends only after it has told them.
  std::optional<DeferredSignals> signals_;
  distribute::Team::Traffic traffic_;
};

/// What `FarTable::read` gives for keys of `table`.
void lend_rows(const Table& table, std::span<const uint64_t> keys, float* rows);

/// For each of `parts` of the partitions, the keys that lie in it.
std::vector<std::vector<uint64_t>> deal_keys(std::span<const std::span<const uint64_t>> keys,
                                             size_t parts);

/// The rows of a shard's matrix whose keys lie in some partitions.
inline std::span<float> rows_in(const DistinctKeys& keys, Range partitions, float* matrix,
                                size_t width) {
  const Range rows = keys.range_of(partitions);
  return {matrix + rows.begin * width, rows.size() * width};
}

}  // namespace fitmill

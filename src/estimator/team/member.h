#pragma once

#include "distribute/server_link.h"
#include "estimator/run_data.h"
#include "estimator/team/team_trainer.h"

namespace fitmill {

/// This process's place among those that train a model.
class Member {
 public:
  /// Joins the others, if a launcher has started any.
  explicit Member(const RunConfig& config);

  [[nodiscard]] bool is_alone() const { return !team_ && !server_of_; }
  [[nodiscard]] bool is_chief() const { return is_alone() || (team_ && team_->is_chief()); }

  [[nodiscard]] ThreadPool& pool() { return *pool_; }
  [[nodiscard]] Workforce workforce() const;

  /// It lives as long as this, so that it outlasts `fail`.
  TeamTrainer& make_trainer(const Trainer::Parts& parts);

  /// For all but the chief: does as the chief says, until the run is over.
  void follow(RunConfig config, const ModelFn& model_fn, const Data& data, const Data& valid);

  /// Calls `work`, and ends with the others, or has them fail if it throws.
  void take_part(const std::function<void()>& work);

 private:
  distribute::Patience patience_;
  std::optional<distribute::Cluster> server_of_;
  std::unique_ptr<distribute::Team> team_;
  /// The team, if it works against parameter servers.
  distribute::ServerLink* link_ = nullptr;
  std::unique_ptr<ThreadPool> pool_;
  std::unique_ptr<TeamTrainer> trainer_;
};

/// Equal for processes that have the same rows.
std::string fingerprint_of(const RunData& data);

}  // namespace fitmill

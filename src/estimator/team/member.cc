#include "estimator/team/member.h"

#include <c10/util/ScopeExit.h>

#include "distribute/mpi_team.h"
#include "estimator/lineage.h"
#include "estimator/team/rank_trainer.h"
#include "estimator/team/worker_trainer.h"
#include "fitmill/base/cores.h"
#include "fitmill/base/log.h"

namespace fitmill {

Member::Member(const RunConfig& config)
    : patience_{config.cluster.start_seconds, config.cluster.patience} {
  const std::string& distribution = config.cluster.distribution;
  size_t neighbours = 1;
  if (distribution == "mpi") team_ = distribute::join_mpi(patience_);
  if (const auto cluster = distribution == "parameter-server"
                               ? distribute::Cluster::from(own_environment())
                               : std::nullopt) {
    neighbours = cluster->neighbours();
    if (cluster->role == distribute::Cluster::Role::kServer) {
      server_of_ = cluster;
    } else {
      auto link = std::make_unique<distribute::ServerLink>(*cluster, patience_);
      link_ = link.get();
      team_ = std::move(link);
    }
  }
  if (team_) neighbours = team_->neighbours();
  if (is_alone() && distribution != "none")
    log::info("The distribution is {} and this process is alone, so this runs locally.",
              distribution);
  const size_t share = std::max<size_t>(1, available_cores() / neighbours);
  pool_ = std::make_unique<ThreadPool>(config.train.threads > 0 ? config.train.threads : share);
}

Workforce Member::workforce() const {
  if (!team_) return {1, available_cores()};
  return {link_ == nullptr ? team_->size() : link_->cluster().workers.size(),
          std::max<size_t>(1, available_cores() / team_->neighbours())};
}

TeamTrainer& Member::make_trainer(const Trainer::Parts& parts) {
  if (link_ != nullptr && parts.config.train.device != "cpu")
    throw Error("the workers of parameter servers train only on the CPU")
        .with_hint("leave out --device, or use --distribution mpi");
  if (link_ != nullptr) return *(trainer_ = std::make_unique<WorkerTrainer>(parts, *link_));
  if (team_->size() > kPartitions) {
    throw Error("a table is split over at most {} ranks, and there are {}", kPartitions,
                team_->size())
        .with_hint("start one rank on each machine: it uses every core");
  }
  return *(trainer_ = std::make_unique<RankTrainer>(parts, *team_));
}

void Member::follow(RunConfig config, const ModelFn& model_fn, const Data& data,
                    const Data& valid) {
  if (server_of_) return serve_parameters(*server_of_, patience_, config, model_fn, *pool_);
  if (link_ != nullptr && link_->cluster().role == distribute::Cluster::Role::kEvaluator &&
      !link_->await_admission())
    return log::info("The run had started before the evaluator came, so its workers validated.");

  const Briefing briefing = Briefing::unpack(team_->broadcast(""));
  // The chief says it all.
  log::redirect([](std::string_view /*message*/) {});
  const auto speak_again = c10::make_scope_exit([] { log::redirect({}); });
  config.settings().restore(briefing.settings);
  const auto encoding = briefing.encoding.get<Encoding>();
  RunData rows({data, valid, &encoding, briefing.call_step}, config, workforce(), *pool_);
  if (fingerprint_of(rows) != briefing.data)
    throw Error("this process has other rows than the chief")
        .with_hint("give all of them the same files");

  const Heads heads(encoding.targets.labels, briefing.heads);
  TeamTrainer& trainer =
      make_trainer({config, model_fn, rows.training().encoder().layout(), heads, *pool_});
  if (trainer.loads_everywhere() && !briefing.weights.empty())
    trainer.load_weights(Predictor(briefing.weights, model_fn).network());
  if (trainer.loads_everywhere() && !briefing.state.empty())
    trainer.load_state(Checkpoint(briefing.state), briefing.restore);
  trainer.set_counters(briefing.counters);
  rows.start(trainer.shards(), briefing.has_more_epochs, briefing.counts_keys);
  trainer.obey(rows.training(), rows.validation());
}

void Member::take_part(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    if (team_) team_->fail(error.what());
    throw;
  }
  if (team_) team_->finish();
}

std::string fingerprint_of(const RunData& data) {
  return RunIdentity{.training = data.training().facts().identity,
                     .validation = data.validation_identity()}
             .id() +
         (data.validation() == nullptr ? "" : " validated");
}

}  // namespace fitmill

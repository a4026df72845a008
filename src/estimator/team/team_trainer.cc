#include "estimator/team/team_trainer.h"

#include <cmath>

namespace fitmill {
namespace {

using distribute::Packer;
using distribute::Unpacker;

constexpr size_t kMostStepsInOrder = 1000;

constexpr std::array kOutcomeArrays{&Outcomes::scores, &Outcomes::labels, &Outcomes::guesses,
                                    &Outcomes::weights};

}  // namespace

TeamTrainer::TeamTrainer(const Parts& parts, distribute::Team& team, size_t workers)
    : Trainer(parts),
      team_(team),
      workers_(workers),
      saves_checkpoints_(parts.config.train.keep_checkpoints > 0) {
  network_.far_table = this;
}

void TeamTrainer::brief(const Briefing& briefing) {
  team_.broadcast(briefing.pack());
  team_.gather("");
}

void TeamTrainer::order(Order what, Packer arguments) {
  Packer message;
  message.add_one(what).append(arguments.take());
  team_.broadcast(message.take());
}

void TeamTrainer::obey(TrainingData& data, EvaluationData* validation) {
  team_.gather("");
  while (true) {
    const std::string message = team_.broadcast("");
    Unpacker arguments(message);
    const auto what = arguments.one<Order>();
    if (what == Order::kLeave) return;
    if (what == Order::kCount) {
      const auto steps = arguments.one<uint64_t>();
      run_count(data, steps, arguments.one<uint32_t>());
    } else if (what == Order::kStart) {
      run_start();
    } else if (what == Order::kStep) {
      const auto steps = arguments.one<Range>();
      run_steps(data, steps, arguments.items<Rates>(steps.size()));
    } else if (what == Order::kValidate) {
      run_validation(*validation);
    } else {
      obey_own(what, arguments);
    }
  }
}

Trainer::KeyTally TeamTrainer::count_keys(TrainingData& data, uint64_t steps, uint32_t least) {
  order(Order::kCount, Packer().add_one(steps).add_one(least));
  return run_count(data, steps, least);
}

Trainer::KeyTally TeamTrainer::run_count(TrainingData& data, uint64_t steps, uint32_t least) {
  const auto [all, admitted] = count_together(data, steps, least);
  KeyTally tally;
  for (const std::string& reply : team_.gather(Packer().add_one(all).add_one(admitted).take())) {
    Unpacker counts(reply);
    tally.first += counts.one<size_t>();
    tally.second += counts.one<size_t>();
  }
  return tally;
}

void TeamTrainer::start() {
  order(Order::kStart);
  run_start();
}

void TeamTrainer::run_start() {
  if (saves_checkpoints_) signals_.emplace();
  start_together();
}

Stretch TeamTrainer::take_steps(TrainingData& data, Range steps, const RatesOfStep& rates) {
  const distribute::Team::Traffic before = team_.traffic();
  Stretch loop;
  for (size_t first = steps.begin;
       first < steps.end && first == steps.begin + loop.steps && !std::isnan(loop.loss);
       first += kMostStepsInOrder) {
    const Range some{first, std::min(steps.end, first + kMostStepsInOrder)};
    std::vector<Rates> listed(some.size());
    for (size_t i = 0; i < listed.size(); ++i) listed[i] = rates(first + i);
    order(Order::kStep, Packer().add_one(some).add(listed));
    const Stretch taken = run_steps(data, some, listed);
    first == steps.begin ? (void)(loop = taken) : loop.add(taken);
  }
  traffic_.messages += team_.traffic().messages - before.messages;
  traffic_.bytes += team_.traffic().bytes - before.bytes;
  return loop;
}

Stretch TeamTrainer::run_steps(TrainingData& data, Range steps, std::span<const Rates> rates) {
  Stretch all = step_together(data, steps, rates);
  const std::vector<std::string> replies =
      team_.gather(Packer().add_one(all).add_one(signal()).take());
  for (size_t rank = 0; rank < replies.size(); ++rank) {
    Unpacker reply(replies[rank]);
    auto own = reply.one<Stretch>();
    if (const int number = reply.one<int>(); number != 0 && DeferredSignals::pending() == 0)
      (void)raise(number);
    all.steps = std::max(all.steps, std::exchange(own.steps, 0));
    if (rank > 0) all.add(own);
  }
  return all;
}

Scores TeamTrainer::validate(EvaluationData& data) {
  order(Order::kValidate);
  Scores scores = run_validation(data);
  data.complete(scores.heads);
  return scores;
}

Scores TeamTrainer::run_validation(EvaluationData& data) {
  const Scores own = score_together(data);
  Packer message;
  message.add(own.unseen);
  for (const Outcomes& head : own.heads) {
    for (const auto array : kOutcomeArrays) message.add(head.*array);
  }
  Scores all{heads().no_outcomes()};
  for (const std::string& bytes : team_.gather(message.take())) {
    Unpacker reply(bytes);
    const auto unseen = reply.items<uint64_t>();
    all.unseen.resize(std::max(all.unseen.size(), unseen.size()));
    std::ranges::transform(unseen, all.unseen, all.unseen.begin(), std::plus());
    for (Outcomes& head : all.heads) {
      for (const auto array : kOutcomeArrays)
        std::ranges::copy(reply.items<float>(), std::back_inserter(head.*array));
    }
  }
  return all;
}

void lend_rows(const Table& table, std::span<const uint64_t> keys, float* rows) {
  std::vector<const float*> found(keys.size());
  table.find(keys, found);
  const kernels::Out weights{rows, keys.size(), table.width(), table.width() + 1};
  table.read(found, {&weights, 1});
  for (size_t i = 0; i < keys.size(); ++i) weights[i][table.width()] = found[i] == nullptr ? 0 : 1;
}

std::vector<std::vector<uint64_t>> deal_keys(std::span<const std::span<const uint64_t>> keys,
                                             size_t parts) {
  std::array<size_t, kPartitions> part_of{};
  for (size_t part = 0; part < parts; ++part) {
    const Range partitions = nth_part(kPartitions, parts, part);
    std::fill_n(part_of.begin() + partitions.begin, partitions.size(), part);
  }
  std::vector<std::vector<uint64_t>> dealt(parts);
  for (const std::span<const uint64_t> some : keys) {
    for (const uint64_t key : some) dealt[part_of[partition_of(key)]].push_back(key);
  }
  return dealt;
}

}  // namespace fitmill

#include "estimator/team/rank_trainer.h"

#include "estimator/model_dir.h"
#include "fitmill/base/log.h"

namespace fitmill {

using distribute::one;
using distribute::Packer;
using distribute::Unpacker;

RankTrainer::RankTrainer(const Parts& parts, distribute::Team& team)
    : TeamTrainer(parts, team, team.size()), steps_(*this, team, device_for(parts.config.train)) {}

std::unique_ptr<device::DeviceShard> RankTrainer::device_for(const TrainOptions& train) const {
  const auto opened = device::open_device(train.device, team_.seat_on_host());
  if (!opened) return nullptr;
  log::info("Using {}, with products in {}. The table stays in the hosts' memory.", opened->name(),
            train.precision);
  return std::make_unique<device::DeviceShard>(opened, device::precision_of(train.precision),
                                               blueprint_, network_.layout);
}

void RankTrainer::check_folder(const std::filesystem::path& model_dir) {
  order(Order::kLookIn, Packer().add(std::filesystem::absolute(model_dir).string()));
  team_.gather("");
}

Trainer::KeyTally RankTrainer::count_together(TrainingData& data, uint64_t steps, uint32_t least) {
  counts_ = std::make_unique<KeyCounts>(least);
  list_keys(data, steps, [&](Keys keys) {
    std::vector<std::string> messages;
    for (const std::vector<uint64_t>& some : deal_keys(keys, team_.size()))
      messages.push_back(Packer().add(some).take());
    messages = team_.exchange(std::move(messages));
    std::vector<std::span<const uint64_t>> own(messages.size());
    std::ranges::transform(messages, own.begin(), [](const std::string& message) {
      return Unpacker(message).items<uint64_t>();
    });
    add_counts(own);
  });
  return counts_->tally();
}

void RankTrainer::start_together() {
  // They are added up on the chief.
  if (!team_.is_chief()) counters_.evicted = 0;
  steps_.start();
}

Stretch RankTrainer::step_together(TrainingData& data, Range steps, std::span<const Rates> rates) {
  is_stale_ = true;
  const Stretch taken = steps_.take(data, steps, rates);
  return team_.is_chief() ? taken : Stretch();
}

Scores RankTrainer::score_together(EvaluationData& data) {
  is_scoring_ = true;
  Scores scores = data.score_part(network_, team_.rank(), team_.size());
  is_scoring_ = false;
  lend_until_all_are_done();
  return scores;
}

void RankTrainer::obey_own(Order what, Unpacker& arguments) {
  if (what == Order::kLendRows) lend_until_all_are_done();
  if (what == Order::kSendState) gather_state();
  if (what == Order::kWrite) write_together(arguments);
  if (what != Order::kLookIn) return;
  if (const std::filesystem::path folder = arguments.text();
      !std::filesystem::exists(folder / kRunName)) {
    throw Error(Location{folder}, "this rank cannot see the chief's model dir")
        .with_hint("give MPI a --model-dir on a file system that all machines share");
  }
  team_.gather("");
}

void RankTrainer::read(const DistinctKeys& keys, kernels::Out rows) {
  const std::scoped_lock lock(mutex_);
  if (!is_scoring_) order(Order::kLendRows);
  trade_rows(&keys, rows);
  if (!is_scoring_) lend_until_all_are_done();
}

void RankTrainer::lend_until_all_are_done() {
  while (trade_rows(nullptr, {})) {
  }
}

bool RankTrainer::trade_rows(const DistinctKeys* keys, kernels::Out rows) {
  const size_t ranks = team_.size();
  std::vector<std::string> requests(ranks);
  for (size_t rank = 0; rank < ranks && keys != nullptr; ++rank)
    requests[rank] = Packer().add(keys->keys_of(nth_part(kPartitions, ranks, rank))).take();
  requests = team_.exchange(std::move(requests));

  const size_t stride = network_.table.width() + 1;
  std::vector<Buffer<float>> lent(ranks);
  for (size_t rank = 0; rank < ranks; ++rank) {
    const auto own = keys == nullptr
                         ? std::span<float>()
                         : rows_in(*keys, nth_part(kPartitions, ranks, rank), rows.data, stride);
    const auto wanted = requests[rank].empty() ? std::span<const uint64_t>()
                                               : Unpacker(requests[rank]).items<uint64_t>();
    if (rank == team_.rank()) {
      lend_rows(network_.table, wanted, own.data());
      continue;
    }
    lent[rank].resize(wanted.size() * stride);
    lend_rows(network_.table, wanted, lent[rank].data());
    team_.send(rank, lent[rank]);
    team_.receive(rank, own);
  }
  team_.trade();
  return std::ranges::count(requests, "") < std::ssize(requests);
}

void RankTrainer::update_host() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(is_stale_, false)) return;
  order(Order::kSendState);
  gather_state();
}

void RankTrainer::gather_state() {
  sizes_ = network_.table.sizes();
  std::vector<uint64_t> evicted(team_.size());
  for (size_t rank = 1; rank < team_.size(); ++rank) {
    const auto pass = [&](auto items) {
      if (team_.is_chief()) team_.receive(rank, items);
      if (team_.rank() == rank) team_.send(0, items);
    };
    if (team_.rank() == rank) evicted[rank] = std::exchange(counters_.evicted, 0);
    pass(one(evicted[rank]));
    const Range partitions = nth_part(kPartitions, team_.size(), rank);
    pass(std::span(sizes_).subspan(partitions.begin, partitions.size()));
    std::ranges::for_each(dense_updater_.values_of(dense_updater_.share(rank, team_.size())), pass);
  }
  team_.trade();
  for (const uint64_t count : evicted) counters_.evicted += team_.is_chief() ? count : 0;
}

PartitionCounts RankTrainer::sizes() {
  update_host();
  return sizes_;
}

std::vector<WrittenPart> RankTrainer::write(const TableArray& array,
                                            const std::filesystem::path& file, uint64_t offset) {
  Packer arguments;
  arguments.add(array.name)
      .add_one(array.kind)
      .add_one(array.columns)
      .add(file.string())
      .add_one(offset)
      .add_one(sizes());
  const std::scoped_lock lock(mutex_);
  order(Order::kWrite, arguments);
  const std::string bytes = arguments.take();
  Unpacker own(bytes);
  return write_together(own);
}

std::vector<WrittenPart> RankTrainer::write_together(Unpacker& arguments) {
  const TableArray array{std::string(arguments.text()), arguments.one<TableArray::Kind>(),
                         arguments.one<Range>()};
  const std::filesystem::path file = arguments.text();
  auto offset = arguments.one<uint64_t>();
  offset += array.bytes_before(partitions_.begin, network_.table, arguments.one<PartitionCounts>());
  const WrittenPart own = write_slice(network_.table, array, partitions_, file, offset);
  std::vector<WrittenPart> slices;
  for (const std::string& reply : team_.gather(Packer().add_one(own).take()))
    slices.push_back(Unpacker(reply).one<WrittenPart>());
  return slices;
}

}  // namespace fitmill

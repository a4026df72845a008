#include <map>
#include <set>

#include "fitmill/embedding/owner.h"
#include "support.h"

namespace fitmill {
namespace {

const float* row_of(const Table& table, uint64_t key) {
  const float* row = nullptr;
  table.find({&key, 1}, {&row, 1});
  return row;
}

void create(Table& table, std::span<const uint64_t> keys) {
  ThreadPool pool(2);
  for (const uint64_t key : keys) {
    std::array<size_t, kPartitions> more{};
    more[partition_of(key)] = 1;
    table.reserve(more, pool);
    table.create(key)[0] = key % 1000;
  }
}

TEST(Table, KeepsEveryRowAsItGrows) {
  // Small keys all want one bucket, and the largest wrap round their partition.
  std::vector<uint64_t> keys;
  for (uint64_t i = 0; i < 40; ++i) keys.insert(keys.end(), {i, ~i});
  for (uint64_t i = 1; i < 50'000; ++i) keys.push_back(scramble(i));
  Table table({{200, 0}}, 1, 0);
  create(table, keys);

  EXPECT_EQ(table.size(), keys.size());
  for (const uint64_t key : keys) ASSERT_EQ(*row_of(table, key), key % 1000);
  for (uint64_t i = 50'000; i < 60'000; ++i) ASSERT_EQ(row_of(table, scramble(i)), nullptr);
}

TEST(Table, FirstValuesDependOnSeedAndKeyAlone) {
  const auto values = [](uint64_t seed, const std::vector<uint64_t>& keys) {
    Table table({{1, 0}, {4000, 0.5}}, 0, seed);
    create(table, keys);
    return std::vector(row_of(table, 7) + 1, row_of(table, 7) + 4001);
  };
  EXPECT_EQ(values(1, {7}), values(1, {3, 5, 7}));
  EXPECT_NE(values(1, {7}), values(2, {7}));
  double squares = 0;
  for (const float value : values(1, {7})) squares += value * value;
  EXPECT_NEAR(squares / 4000, 0.25, 0.02);
}

TEST(DistinctKeys, SlotsLeadBackToTheKeys) {
  Random random(1);
  DistinctKeys distinct;
  for (const size_t count : {5000, 0, 1, 300}) {
    std::vector<uint64_t> keys(count);
    for (uint64_t& key : keys) key = scramble(random.below(700)) << (random.below(2) * 20);
    distinct.assign(keys);
    EXPECT_EQ(distinct.keys().size(), std::set(keys.begin(), keys.end()).size());
    for (size_t i = 0; i < count; ++i) {
      const size_t slot = distinct.slots()[i];
      const Range range = distinct.range_of({partition_of(keys[i]), partition_of(keys[i]) + 1});
      ASSERT_TRUE(distinct.keys()[slot] == keys[i] && slot >= range.begin && slot < range.end);
    }
  }
}

float tree_sum(std::span<const float> terms) {
  if (terms.size() == 1) return terms[0];
  const size_t half = std::bit_floor(terms.size() - 1);
  return tree_sum(terms.first(half)) + tree_sum(terms.subspan(half));
}

// With no momentum and a rate of 1, a weight is minus the sum of its gradients, to the bit.
void check_owners(size_t shard_count, size_t threads) {
  const kernels::UpdateRule rule{.optimizer = kernels::Optimizer::kMomentum, .learning_rate = 1};
  ThreadPool pool(threads);
  Table table({{1, 0}}, 1, 0);
  std::vector<Owner> owners;
  owners.reserve(threads);
  for (size_t i = 0; i < threads; ++i) owners.emplace_back(nth_part(kPartitions, threads, i));
  std::map<uint64_t, float> weights;
  Random random(shard_count);

  for (int step = 0; step < 10; ++step) {
    std::vector<DistinctKeys> keys(shard_count);
    std::vector<std::vector<float>> values(shard_count);
    std::vector<ShardRows> shards;
    for (size_t s = 0; s < shard_count; ++s) {
      std::vector<uint64_t> batch(random.below(600));
      for (uint64_t& key : batch) key = scramble(random.below(900));
      keys[s].assign(batch);
      values[s].assign(keys[s].keys().size(), -1);
      shards.push_back({&keys[s], {values[s].data()}});
    }
    const PartitionCounts more = count_keys_in(shards, kAllPartitions);
    table.evict_for(more, pool);
    table.reserve(more, pool);
    pool.run(threads, [&](size_t i, size_t) { owners[i].fetch(table, shards); });

    std::map<uint64_t, std::vector<float>> gradients;
    for (size_t s = 0; s < shard_count; ++s) {
      for (size_t i = 0; i < values[s].size(); ++i) {
        const uint64_t key = keys[s].keys()[i];
        ASSERT_EQ(values[s][i], weights[key]);
        gradients[key].resize(shard_count);
        values[s][i] = gradients[key][s] = 1.0F / (1 + random.below(1000));
      }
    }
    pool.run(threads, [&](size_t i, size_t) { owners[i].update(table, shards, rule); });
    for (const auto& [key, terms] : gradients) weights[key] -= tree_sum(terms);
  }
  EXPECT_EQ(table.size(), weights.size());
}

TEST(Owner, FetchesRowsAndSumsTheirGradientsAlongTheFixedTree) {
  for (const size_t shards : {1, 2, 3, 7, 8}) {
    for (const size_t owners : {1, 3}) check_owners(shards, owners);
  }
}

}  // namespace
}  // namespace fitmill

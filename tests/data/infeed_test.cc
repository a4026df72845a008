#include "fitmill/data/infeed.h"

#include <numeric>

#include "data/data_support.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;
using Numbers = std::vector<float>;

// Row n has the number n, and the file is sorted by label.
struct InfeedTest : DataTest {
  void make(size_t rows) {
    std::string text = "y,n\n";
    for (size_t row = 0; row < rows; ++row)
      text += fmt::format("{:d},{}\n", row >= rows / 4 * 3, row);
    source.emplace(open(text));
  }

  /// Each step's rows.
  std::vector<Numbers> feed(Order order, size_t epoch, const RowSet* some = nullptr) {
    Dataset dataset(*source, encoder, {{Labels{"y", {"0", "1"}}}}, pool.size());
    dataset.use_cache({path("cache"), cache_gigabytes}, true);
    const RowSet all = RowSet::all(source->row_count());
    Infeed infeed(dataset, some != nullptr ? *some : all, order, pool);
    std::vector<Numbers> steps(infeed.steps_per_epoch());
    for (size_t step = 0; step < steps.size(); ++step) {
      infeed.seek(epoch * steps.size() + step);
      for (size_t shard = 0; shard < order.shards; ++shard) {
        Batch batch;
        infeed.take(shard, batch);
        steps[step].insert(steps[step].end(), batch.numbers.begin(), batch.numbers.end());
      }
      EXPECT_EQ(steps[step].size(), infeed.row_count());
    }
    return steps;
  }

  [[nodiscard]] std::vector<fs::path> cache_files() const {
    return {fs::directory_iterator(path("cache")), {}};
  }

  std::optional<Source> source;
  Encoder encoder{{.features = {{"n", NumberEncoding{}}}}};
  double cache_gigabytes = 0;
};

TEST_F(InfeedTest, ChunksOfOtherShardsAreNotRead) {
  std::string text = "y,n\n";
  for (size_t row = 0; row < 20'000; ++row) text += row == 19'000 ? "0,bad\n" : "0,1\n";
  source.emplace(open(text));
  Dataset dataset(*source, encoder, {{Labels{"y", {"0", "1"}}}}, pool.size());
  const RowSet all = RowSet::all(20'000);
  const auto seek = [&](Range shards) {
    return error_of([&] { Infeed(dataset, all, {1, false, 20'000, 4, shards}, pool).seek(0); });
  };
  EXPECT_EQ(seek({0, 2}), "no error");
  EXPECT_THAT(seek({2, 4}), HasSubstr("'bad'"));
}

TEST_F(InfeedTest, AnEpochGivesEachChosenRowOnce) {
  make(70'001);
  RowSet chosen(70'001);
  Numbers expected;
  for (size_t row = 0; row < 70'001; ++row) {
    if (row % 7 == 0 || row / 1000 == 5 || (row / 1000 == 9 && row % 10 != 1)) continue;
    chosen.insert(row);
    expected.push_back(row);
  }
  for (const Order order : {Order{1, true, 1000, 3}, Order{1, false, 999, 2},
                            Order{1, true, 100'000, 4}, Order{1, true, 3, 4}}) {
    Numbers rows;
    for (const Numbers& step : feed(order, 1, &chosen)) {
      ASSERT_LE(step.size(), order.batch_size);
      rows.insert(rows.end(), step.begin(), step.end());
    }
    EXPECT_EQ(std::ranges::is_sorted(rows), !order.shuffle);
    std::ranges::sort(rows);
    EXPECT_TRUE(rows == expected);
  }
}

TEST_F(InfeedTest, AFileSortedByLabelIsMixedInEveryBatch) {
  make(200'000);
  for (const Numbers& step : feed({1, true, 1000, 2}, 0)) {
    ASSERT_NEAR(std::ranges::count_if(step, [](float row) { return row >= 150'000; }), 250, 65);
  }
}

TEST_F(InfeedTest, OrderDependsOnSeedAndEpoch) {
  make(2000);
  EXPECT_EQ(feed({1, true, 100, 2}, 3), feed({1, true, 100, 2}, 3));
  EXPECT_NE(feed({1, true, 100, 2}, 3), feed({1, true, 100, 2}, 4));
  EXPECT_NE(feed({1, true, 100, 2}, 3), feed({2, true, 100, 2}, 3));
}

TEST_F(InfeedTest, TheCacheServesALaterRunWithoutTheText) {
  make(2000);
  cache_gigabytes = 1;
  const auto first = feed({1, true, 100, 2}, 0);
  fs::remove(path("data"));
  EXPECT_EQ(feed({1, true, 100, 2}, 0), first);
  EXPECT_EQ(fs::status(cache_files().at(0)).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(InfeedTest, ADamagedCacheChangesNothing) {
  make(2000);
  cache_gigabytes = 1;
  const auto first = feed({1, true, 100, 2}, 0);
  const fs::path file = cache_files().at(0);
  const std::string sound = contents_of(file);
  Random random(1);
  for (int i = 0; i < 100; ++i) {
    write(file.string(), mutate(sound, {"\xff\xff\xff\x7f"}, random));
    ASSERT_EQ(feed({1, true, 100, 2}, 0), first);
  }
}

TEST_F(InfeedTest, TheCacheStaysWithinItsCapAndSparesOtherFiles) {
  write("cache/notes.txt", "mine");
  cache_gigabytes = 20e-6;
  for (const size_t rows : {1000, 1200, 9000}) {
    make(rows);
    EXPECT_EQ(feed({1, false, 9000, 1}, 0).at(0).back(), rows - 1);
    uint64_t total = 0;
    for (const fs::path& file : cache_files()) total += fs::file_size(file);
    EXPECT_THAT(total, AllOf(testing::Gt(8000), testing::Le(20'004)));
  }
  EXPECT_EQ(contents_of(path("cache/notes.txt")), "mine");
}

}  // namespace
}  // namespace fitmill

#include "fitmill/data/holdout.h"

#include <map>

#include "data/data_support.h"
#include "fitmill/data/sampling.h"

namespace fitmill {
namespace {

struct HoldoutTest : DataTest {
  Source table(size_t rows, const std::function<std::string(size_t)>& row_text) {
    std::string text = "y,k\n";
    for (size_t row = 0; row < rows; ++row) text += row_text(row) + "\n";
    return open(text);
  }
};

TEST_F(HoldoutTest, TakesItsShareFromAllOverUpToTheLimit) {
  const Source source = table(10'000, [](size_t) { return "1,a"; });
  const RowSet rows = hold_out(source, {}, 0, pool).rows;
  EXPECT_EQ(rows.count(), 1000);
  EXPECT_EQ(rows.count_in({0, 3000}), 300);
  EXPECT_EQ(rows.complement().count(), 9000);
  EXPECT_EQ(hold_out(source, {.max_rows = 77}, 0, pool).rows.count(), 77);
}

TEST_F(HoldoutTest, ByTimeTakesTheLatestWholeDays) {
  const Source source =
      table(2800, [](size_t row) { return fmt::format("1,2026-02-{:02}", 1 + row % 28); });
  const RowSet rows = hold_out(source, {.time_column = "k"}, 0, pool).rows;
  for (size_t row = 0; row < 2800; ++row) ASSERT_EQ(rows.contains(row), row % 28 >= 25);
  EXPECT_EQ(hold_out(source, {.max_rows = 40, .time_column = "k"}, 0, pool).rows.count(), 40);
}

TEST_F(HoldoutTest, TimesAreComparedInUtc) {
  const Source source = open(
      "y,k\n1,2026-01-02T01:00:00+05:30\n1,2026-01-01 "
      "20:00Z\n1,2026/1/1\n1,2026-01-01T19:59:59.9\n");
  EXPECT_TRUE(hold_out(source, {.fraction = 0.25, .time_column = "k"}, 0, pool).rows.contains(1));
}

TEST_F(HoldoutTest, AmbiguousOrImpossibleTimesAreNamed) {
  for (const char* const time : {"01/02/2026", "2026-02-30", "2026-01-01T25:00", ""}) {
    const Source source = open(fmt::format("y,k\n1,5\n1,{}\n", time));
    EXPECT_THAT(error_of([&] { hold_out(source, {.fraction = 0.5, .time_column = "k"}, 0, pool); }),
                HasSubstr(fmt::format("data:3: column 'k': expected a time, got '{}'", time)));
  }
}

TEST_F(HoldoutTest, FuzzedTimesAreReadOrNamed) {
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const std::string time =
        mutate("2026-01-02T03:04:05.6+07:00", {"9", "0", "-", ":", "Z", " ", "."}, random);
    const auto split = [&] {
      hold_out(open("y,k\n1,5\n1," + time), {.fraction = 0.5, .time_column = "k"}, 0, pool);
    };
    EXPECT_THAT(error_of(split),
                testing::AnyOf("no error", HasSubstr("/data"), HasSubstr("one value")))
        << time;
  }
}

TEST_F(HoldoutTest, ByGroupPartsNoGroup) {
  const Source source = table(5000, [](size_t row) { return fmt::format("1,u{}", row % 333); });
  const RowSet rows = hold_out(source, {.group_column = "k"}, 0, pool).rows;
  EXPECT_NEAR(rows.count(), 500, 8);
  for (size_t row = 333; row < 5000; ++row) ASSERT_EQ(rows.contains(row), rows.contains(row - 333));
  EXPECT_THAT(error_of([&] { hold_out(source, {.group_column = "y"}, 0, pool); }),
              HasSubstr("one value"));
}

TEST_F(HoldoutTest, TheSampleSpansTheDataAndLeavesOutTheHoldout) {
  const Source source = table(200'000, [](size_t row) { return fmt::format("1,{}", row); });
  const RowSet training = hold_out(source, {}, 0, pool).rows.complement();
  const SampledRows sample(source, training, std::vector<std::string>{"k"}, 0);
  std::map<size_t, double> tenths;
  for (size_t i = 0; i < sample.rows().count; ++i) {
    const size_t row = *parse<size_t>(sample.rows().columns[0][i]);
    ASSERT_TRUE(training.contains(row));
    tenths[row / 20'000] += 1.0 / sample.rows().count;
  }
  EXPECT_THAT(tenths, AllOf(testing::SizeIs(10), testing::Each(testing::Pair(
                                                     testing::_, testing::DoubleNear(0.1, 0.01)))));
}

TEST_F(HoldoutTest, AClassTooRareForTheSampleIsStillFound) {
  const Source source = table(500'000, [](size_t row) { return row == 400'001 ? "1,a" : "0,a"; });
  EXPECT_EQ(find_targets(source, RowSet::all(500'000), options).labels.at(0).classes.at(1), "1");
}

}  // namespace
}  // namespace fitmill

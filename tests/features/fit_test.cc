#include "fitmill/features/fit.h"

#include <cmath>

#include "support.h"

namespace fitmill {
namespace {

using Cell = std::function<std::string(size_t row, bool label, Random& random)>;

// Fits one column of 4000 sampled rows, with a quarter positive.
FittedFeatures fit(const std::string& name, const Cell& cell, const FeatureOptions& options = {},
                   uint64_t population = 4000) {
  Random random(1);
  TextTable table;
  Sample sample{.names = {name}, .population = population, .null_values = {"NA"}};
  for (size_t row = 0; row < 4000; ++row) {
    sample.labels.push_back(random.below(4) == 0 ? 1 : 0);
    table.add(cell(row, sample.labels.back() == 1, random));
  }
  sample.rows = {
      4000, {table.column(0, 1)}, {}, {}, [](size_t row) { return Location{"f", row + 1}; }};
  ThreadPool pool(1);
  return fit_features(sample, options, pool);
}

Role role_of(const std::string& name, const Cell& cell) { return fit(name, cell).columns[0].role; }

std::string count(size_t /*row*/, bool /*label*/, Random& random) {
  return std::to_string(random.below(1 + random.below(1 + random.below(2000))));
}

std::string request_id(size_t /*row*/, bool /*label*/, Random& random) {
  return fmt::format("r{:x}", random.next());
}

TEST(Roles, CountsAndMeasurementsAreNumbers) {
  EXPECT_EQ(role_of("visits", count), Role::kNumber);
  EXPECT_EQ(role_of("paid", count), Role::kNumber);
  EXPECT_EQ(role_of("x",
                    [](size_t row, bool, Random& r) {
                      return row % 3 == 0 ? "NA" : fmt::format("{}", r.next() / 1e19);
                    }),
            Role::kNumber);
  EXPECT_EQ(
      role_of("x", [](size_t, bool label,
                      Random& r) { return std::to_string(r.below(900) + (label ? 150 : 0)); }),
      Role::kNumber);
}

TEST(Roles, IntegerIdsAreCategories) {
  for (const char* const name : {"user_id", "itemId", "ID", "zip code"})
    EXPECT_EQ(role_of(name, count), Role::kCategory) << name;
  EXPECT_EQ(role_of("c3", [](size_t, bool, Random& r) { return std::to_string(r.below(500)); }),
            Role::kCategory);
  EXPECT_EQ(
      role_of("c3", [](size_t, bool, Random& r) { return fmt::format("{:03}", r.below(20)); }),
      Role::kCategory);
  EXPECT_EQ(
      role_of("c3", [](size_t, bool, Random& r) { return std::to_string(scramble(r.below(20))); }),
      Role::kCategory);
}

TEST(Roles, SkewedIdsAreKnownByTheirEffectOnTheLabel) {
  const Cell item = [](size_t row, bool label, Random& random) {
    // Each id leans to one label.
    std::string id = count(row, label, random);
    while ((scramble(std::stoi(id)) % 4 == 0) != label && random.below(4) != 0)
      id = count(row, label, random);
    return id;
  };
  EXPECT_EQ(role_of("c3", item), Role::kCategory);
}

TEST(Roles, NearUniqueIdsAndRowNumbersAreIgnored) {
  EXPECT_EQ(role_of("c0", request_id), Role::kIgnored);
  EXPECT_EQ(role_of("c0", [](size_t row, bool, Random&) { return std::to_string(row); }),
            Role::kIgnored);
}

TEST(Roles, IdsThatRecurInTheDataButHardlyInTheSampleAreKept) {
  const Cell user = [](size_t, bool, Random& r) { return fmt::format("u{}", r.below(100'000)); };
  EXPECT_EQ(fit("user", user, {}, 1'000'000).columns[0].role, Role::kCategory);
}

TEST(Roles, TextAmongNumbersIsReportedUnlessItIsOneOfAFewValues) {
  EXPECT_EQ(
      role_of("x", [](size_t row, bool,
                      Random&) { return row % 3 == 0 ? "unknown" : fmt::format("{}.5", row); }),
      Role::kNumber);
  EXPECT_EQ(role_of("x", [](size_t row, bool,
                            Random&) { return row == 9 ? "oops" : std::to_string(row % 3); }),
            Role::kNumber);
  EXPECT_EQ(role_of("x", [](size_t row, bool,
                            Random&) { return row % 99 == 0 ? "3+" : std::to_string(row % 3); }),
            Role::kCategory);
}

TEST(Roles, SettingsOverrideByNameOrPattern) {
  EXPECT_EQ(fit("count3", count, {.category = {"count*"}}).columns[0].role, Role::kCategory);
  EXPECT_EQ(fit("user_id", count, {.number = {"USER_ID"}}).columns[0].role, Role::kNumber);
  EXPECT_EQ(fit("request", request_id, {.columns = {"request"}}).columns[0].role, Role::kCategory);
  EXPECT_TRUE(fit("visits", count, {.ignore = {"visits"}}).encoding.features.empty());
  EXPECT_THAT(error_of([] { fit("visits", count, {.ignore = {"vists"}}); }),
              HasSubstr("did you mean 'visits'?"));
}

TEST(Roles, FormattedNumbersAreRefusedButAddressesAreNot) {
  EXPECT_THAT(error_of([] {
                fit("price", [](size_t row, bool, Random&) {
                  return fmt::format("$1,{:03}.50", row % 999);
                });
              }),
              HasSubstr("f:1: column 'price': '$1,000.50' is a number with a unit or separators"));
  EXPECT_THAT(error_of([] {
                fit("price", [](size_t row, bool, Random&) {
                  return fmt::format("1\u202f{:03}", row % 999);
                });
              }),
              HasSubstr("separators"));
  EXPECT_EQ(role_of("ip", [](size_t row, bool,
                             Random&) { return fmt::format("192.168.100.{}", row % 250); }),
            Role::kCategory);
}

TEST(Leaks, AColumnThatNearlyGivesTheLabelAwayIsNamed) {
  EXPECT_TRUE(fit("status", [](size_t row, bool label,
                               Random&) { return label && row % 100 != 0 ? "paid" : "open"; })
                  .columns[0]
                  .leaks);
  EXPECT_TRUE(fit("spent", [](size_t row, bool label,
                              Random&) { return fmt::format("{}.5", row + (label ? 5000 : 0)); })
                  .columns[0]
                  .leaks);
  EXPECT_TRUE(fit("spent", [](size_t row, bool label,
                              Random&) { return label ? fmt::format("{}.5", row) : ""; })
                  .columns[0]
                  .leaks);
  EXPECT_FALSE(fit("user", [](size_t row, bool, Random&) { return fmt::format("u{}", row / 2); })
                   .columns[0]
                   .leaks);
}

TEST(Numbers, AreStandardisedAfterTheLog) {
  const auto number =
      *fit("x", [](size_t row, bool,
                   Random&) { return fmt::format("{}", std::expm1(row % 2 == 0 ? 1 : 5)); })
           .encoding.features[0]
           .number;
  EXPECT_NEAR(number.scale(std::expm1(1)), -1, 1e-6);
  EXPECT_NEAR(number.scale(std::expm1(5)), 1, 1e-6);
  EXPECT_EQ(number.scale(1e300), 10);
}

TEST(Numbers, ACommonValueGetsABinToItself) {
  EXPECT_THAT(quantile_edges(std::vector<double>{0, 0, 0, 0, 0, 0, 3, 9}, 4), ElementsAre(3));
}

}  // namespace
}  // namespace fitmill

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "fitmill/features/named_rows.h"
#include "support.h"

namespace fitmill {
namespace {

Encoding price_and_site() {
  const NumberEncoding price{.takes_log = true, .bin_edges = {{1, 10}}, .has_exact_token = true};
  return {.features = {{"price", price}, {"site"}}, .null_values = {"NA", "99"}};
}

Batch encode(const std::vector<std::vector<std::string>>& rows,
             const Encoding& encoding = price_and_site()) {
  Batch batch;
  encode_named_rows(Encoder(encoding), std::vector<std::string>{"price", "site"}, rows,
                    {0, rows.size()}, batch);
  return batch;
}

Key key_of(const std::string& site) { return encode({{"", site}}).keys.back(); }

TEST(Keys, AWholeNumberHasOneKeyHoweverItIsWritten) {
  for (const char* const same : {"7.0", " 7 ", "7.000000000"})
    EXPECT_EQ(key_of(same), key_of("7")) << same;
  for (const char* const other : {"007", "07.0", "7e0", "7.", "70", ""})
    EXPECT_NE(key_of(other), key_of("7")) << other;
  EXPECT_NE(key_of("1.10"), key_of("1.1"));
  EXPECT_NE(key_of("NA"), key_of(""));
}

TEST(Keys, ColumnsDoNotShareKeys) {
  EXPECT_NE(KeySpace("a").of_text("7"), KeySpace("b").of_text("7"));
}

TEST(Keys, TheQuickPathAgreesWithThePlainOne) {
  Random random(1);
  for (int i = 0; i < 5000; ++i) {
    const std::string cell = mutate("12345", {".", "0", ".0", " ", "-", "é", "\t", "abc"}, random);
    ASSERT_EQ(key_of(cell), KeySpace("site").of_text(trim(cell))) << cell;
  }
}

TEST(Keys, SerialIdsSpreadOverBothEndsOfAKey) {
  std::set<Key> low;
  std::set<Key> high;
  for (int id = 10'000'000; id < 10'004'096; ++id) {
    low.insert(KeySpace("id").of_text(std::to_string(id)) % 4096);
    high.insert(KeySpace("id").of_text(std::to_string(id)) >> 52);
  }
  // 4096 random draws from 4096 give 2589 distinct values, give or take 20.
  EXPECT_NEAR(low.size(), 2589, 100);
  EXPECT_NEAR(high.size(), 2589, 100);
}

TEST(Encoder, EverySpellingOfANumberEncodesAlike) {
  for (int number = 0; number < 1200; ++number) {
    const Batch plain = encode({{std::to_string(number), ""}});
    for (const std::string& text : {fmt::format("{}.0", number), fmt::format(" {}", number)}) {
      const Batch other = encode({{text, ""}});
      ASSERT_EQ(other.keys, plain.keys) << text;
      ASSERT_EQ(other.numbers, plain.numbers) << text;
    }
    ASSERT_FLOAT_EQ(plain.numbers[0], number == 99 ? 0 : std::log1p(number));
  }
}

TEST(Encoder, AMissingNumberIsAValueOfItsOwn) {
  EXPECT_EQ(encode({{"na", ""}}).keys, encode({{"", ""}}).keys);
  for (const char* const number : {"0", "1000"})
    EXPECT_NE(encode({{number, ""}}).keys[0], encode({{"", ""}}).keys[0]);
}

TEST(Encoder, NumbersShareABinUpToItsEdge) {
  const Batch batch = encode({{"1", ""}, {"9.9", ""}, {"10", ""}});
  EXPECT_EQ(batch.keys[0], batch.keys[3]);
  EXPECT_NE(batch.keys[0], batch.keys[6]);
}

TEST(Encoder, TextInANumberColumnIsNamed) {
  for (const char* const text : {"1a", "a", "inf", "1:", "1/"}) {
    EXPECT_THAT(error_of([&] { encode({{"1", ""}, {text, ""}}); }),
                HasSubstr(fmt::format("row 1: column 'price': expected a number, got '{}'", text)));
  }
}

TEST(Encoder, ColumnsBindByNameInAnyOrderAndCase) {
  const Encoder encoder(price_and_site());
  const std::vector<std::vector<std::string>> rows{{"x", "other", "3"}};
  Batch batch;
  encode_named_rows(encoder, std::vector<std::string>{"Site", "extra", "price"}, rows, {0, 1},
                    batch);
  EXPECT_EQ(batch.keys, encode({{"3", "x"}}).keys);
  EXPECT_THAT(error_of([&] {
                encode_named_rows(encoder, std::vector<std::string>{"site", "a", "b"}, rows, {0, 1},
                                  batch);
              }),
              HasSubstr("there is no column 'price'"));
}

TEST(Encoder, SurvivesJson) {
  const Encoding restored = nlohmann::json::parse(nlohmann::json(price_and_site()).dump());
  EXPECT_EQ(encode({{"2.5", "x"}}, restored).keys, encode({{"2.5", "x"}}).keys);
}

TEST(Encoder, SparseEntriesFillFieldsByPositionAndGatherKeepsThem) {
  const Encoder encoder({.schema = {.is_sparse = true}, .sparse_fields = 2});
  Batch batch;
  encode_sparse_rows(encoder, std::vector<SparseRow>{{{5, 1}}, {}, {{5, 3}, {6, 1}, {7, -1}}},
                     {0, 3}, batch);
  EXPECT_THAT(batch.bag_starts, ElementsAre(0, 1, 1, 1, 1, 2, 4));
  EXPECT_EQ(batch.keys[0], batch.keys[1]);

  Batch picked;
  gather(encoder.layout(), std::vector<RowRef>{{&batch, 2}, {&batch, 0}}, picked);
  EXPECT_THAT(picked.bag_starts, ElementsAre(0, 1, 3, 4, 4));
  EXPECT_THAT(picked.values, ElementsAre(2, 1, -1, 1));
}

}  // namespace
}  // namespace fitmill

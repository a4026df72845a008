#include "fitmill/features/lists.h"

#include "fitmill/base/text.h"
#include "fitmill/features/timestamp.h"
#include "support.h"

namespace fitmill {
namespace {

std::vector<std::string> items_of(std::string_view cell, char separator = '|') {
  ListReader reader;
  if (!reader.read(cell, separator)) return {"refused"};
  return {reader.items().begin(), reader.items().end()};
}

TEST(Lists, EachToolsSpellingHasTheSameItems) {
  for (const char* const cell : {"a b|7|", "a b | 7 |", R"(["a b", 7, null])", "['a b', 7, None]",
                                 "[a b, 7, null]", "['a b' 7 nan]"})
    EXPECT_THAT(items_of(cell), ElementsAre("a b", "7", "")) << cell;
  EXPECT_THAT(items_of("1  2", ' '), ElementsAre("1", "2"));
  EXPECT_THAT(items_of("[]"), ElementsAre());
}

TEST(Lists, WhatIsNestedOrAbridgedIsRefused) {
  for (const char* const cell : {"[[1], [2]]", "[{\"a\": 1}]", "[1 2 ... 9]", "['a]"})
    EXPECT_THAT(items_of(cell), ElementsAre("refused")) << cell;
}

TEST(Lists, FuzzedItemsSurviveQuoting) {
  fuzz(20'000, [](Random& random) {
    const std::string text =
        mutate(R"(['a\'b', "c\u00e9", -1.5 2, None])",
               {"\\", "\"", "'", "[", "]", ",", " ", "|", "\n", "..."}, random);
    // A copy of just its size, for ASan to see a read past its end.
    const std::vector cell(text.begin(), text.end());
    for (const std::string& item : items_of({cell.data(), cell.size()})) {
      if (!is_utf8(item)) continue;
      std::string list = "[";
      append_quoted(item, list);
      ASSERT_THAT(items_of(list + "]"), ElementsAre(item)) << printable(text);
    }
  });
}

TEST(Times, EverySpellingOfAMomentHasItsHourAndWeekdayInUtc) {
  // A Wednesday.
  for (const char* const cell :
       {"2024-02-28T23:30:00Z", "2024-02-28 23:30", "2024-02-29T01:30:00+02:00", "1709163000",
        "1709163000000", "1709163000000000000"}) {
    const HourOfWeek time = hour_of_week(cell).value_or(HourOfWeek{});
    EXPECT_EQ(std::pair(time.hour, time.weekday), std::pair(23, 2)) << cell;
  }
  for (const char* const cell : {"2023-02-29", "45350.979", "20240228"})
    EXPECT_FALSE(hour_of_week(cell)) << cell;
}

TEST(Times, FuzzedTimesLieWithinAWeek) {
  fuzz(20'000, [](Random& random) {
    const std::string cell =
        mutate(random.below(2) == 0 ? "2026-01-02T03:04:05.6+07:00" : "1709163000",
               {"9", "0", "-", ":", "Z", " ", ".", "e30"}, random);
    const HourOfWeek time = hour_of_week(cell).value_or(HourOfWeek{});
    ASSERT_TRUE(time.hour >= 0 && time.hour < 24 && time.weekday >= 0 && time.weekday < 7) << cell;
  });
}

}  // namespace
}  // namespace fitmill

#include "fitmill/features/label_survey.h"

#include "support.h"

namespace fitmill {
namespace {

Labels conclude(const std::vector<std::string>& cells, const std::string& positive = "",
                std::optional<Task> task = {}) {
  TextTable table;
  for (const std::string& cell : cells) table.add(cell);
  const RawRows rows{cells.size(), {table.column(0, 1)}, {}, {}, [](size_t row) {
                       return Location{"f", row + 1};
                     }};
  LabelSurvey survey({"y", task, positive}, {"NA"});
  for (size_t row = 0; row < cells.size(); ++row) survey.add(rows, row);
  return survey.conclude();
}

TEST(Labels, CommonPairsAreUnderstood) {
  EXPECT_EQ(conclude({"1", "0", "1.0", "0.000e+00"}).classes[1], "1");
  EXPECT_EQ(conclude({"-1", "+1"}).classes[1], "+1");
  EXPECT_EQ(conclude({"FALSE", "True", "false"}).classes[1], "True");
  EXPECT_EQ(conclude({"yes", "No"}).classes[1], "yes");
}

TEST(Labels, AnyOtherPairNeedsPositive) {
  EXPECT_THAT(error_of([] { conclude({"1", "2", "1"}); }), HasSubstr("--positive '2'"));
  EXPECT_EQ(conclude({"1", "2"}, "2").match("1"), 0);
  EXPECT_EQ(conclude({"0", "1"}, "0").match("0"), 1);
}

TEST(Labels, TheRareThirdValueIsTheOneNamed) {
  EXPECT_THAT(error_of([] { conclude({"maybe", "a", "b", "a", "b"}, "a"); }),
              HasSubstr("f:1: column 'y': expected the label 'b' or 'a', got 'maybe'"));
  EXPECT_THAT(error_of([] { conclude({"0", "1", "-1"}); }), HasSubstr("f:3:"));
}

TEST(Labels, TheTaskIsInferredOnlyWhereItIsClear) {
  EXPECT_THAT(conclude({"b", "A", "c", "a", "c", "b"}).classes, ElementsAre("A", "b", "c"));
  EXPECT_EQ(conclude({"1.5", "2", "3", "4"}).task, Task::kRegression);
  EXPECT_THAT(error_of([] { conclude({"1", "2", "3", "4"}); }), HasSubstr("classes or amounts"));
  EXPECT_THAT(conclude({"10", "9", "-1", "9.0"}, "", Task::kMulticlass).classes,
              ElementsAre("-1", "9", "10"));
  EXPECT_THAT(error_of([] { conclude({"1.5", "2.5", "3.5", "inf"}); }), HasSubstr("f:4:"));
  std::vector<std::string> amounts(60);
  for (size_t i = 0; i < amounts.size(); ++i) amounts[i] = fmt::format("{} kg", i);
  EXPECT_THAT(error_of([&] { conclude(amounts); }), HasSubstr("hardly recurs"));
  EXPECT_THAT(error_of([] { conclude({"1.5", "2.5", "3.5", "n.a."}); }),
              HasSubstr("f:4: column 'y': the label 'n.a.' is text among numbers"));
}

TEST(Labels, MissingLabelsAndOneClassAreRefused) {
  EXPECT_THAT(error_of([] { conclude({"0", "", "1"}); }),
              HasSubstr("f:2: column 'y': the label is missing"));
  EXPECT_THAT(error_of([] { conclude({"0", "NA"}); }), HasSubstr("the label is missing ('NA')"));
  EXPECT_THAT(error_of([] { conclude({"0", "0"}); }), HasSubstr("both classes"));
  EXPECT_THAT(error_of([] { conclude({"a", "b"}, "c"); }), HasSubstr("its values are 'a', 'b'"));
}

}  // namespace
}  // namespace fitmill

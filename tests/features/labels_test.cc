#include "fitmill/features/labels.h"

#include "support.h"

namespace fitmill {
namespace {

Labels conclude(const std::vector<std::string>& cells, std::string_view positive = "") {
  TextTable table;
  for (const std::string& cell : cells) table.add(cell);
  const RawRows rows{
      cells.size(), {table.column(0, 1)}, {}, [](size_t row) { return Location{"f", row + 1}; }};
  LabelSurvey survey("y", {"NA"});
  for (size_t row = 0; row < cells.size(); ++row) survey.add(rows, row);
  return survey.conclude(positive);
}

TEST(Labels, CommonPairsAreUnderstood) {
  EXPECT_EQ(conclude({"1", "0", "1.0", "0.000e+00"}).positive, "1");
  EXPECT_EQ(conclude({"-1", "+1"}).positive, "+1");
  EXPECT_EQ(conclude({"FALSE", "True", "false"}).positive, "True");
  EXPECT_EQ(conclude({"yes", "No"}).positive, "yes");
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

TEST(Labels, MissingLabelsAndOneClassAreRefused) {
  EXPECT_THAT(error_of([] { conclude({"0", "", "1"}); }),
              HasSubstr("f:2: column 'y': the label is missing"));
  EXPECT_THAT(error_of([] { conclude({"0", "NA"}); }), HasSubstr("the label is missing ('NA')"));
  EXPECT_THAT(error_of([] { conclude({"0", "0"}); }), HasSubstr("both classes"));
  EXPECT_THAT(error_of([] { conclude({"a", "b"}, "c"); }), HasSubstr("its values are 'a', 'b'"));
}

}  // namespace
}  // namespace fitmill

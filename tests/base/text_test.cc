#include "fitmill/base/text.h"

#include "support.h"

namespace fitmill {
namespace {

TEST(Text, QuoteEscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(quote("a\x1b[2J\n\xff\"é"), R"('a\x1b[2J\n\xff"é')");
}

TEST(Text, QuoteCutsLongText) {
  EXPECT_EQ(quote(std::string(500, 'x')), "'" + std::string(60, 'x') + "...'");
}

TEST(Text, ParseTakesTheWholeTextOrNothing) {
  EXPECT_EQ(parse<double>("+1.5e2"), 150);
  for (const char* const text : {"", "+", "+-1", "1x", "1 ", "0x10"})
    EXPECT_EQ(parse<double>(text), std::nullopt) << text;
}

TEST(Text, NearestSuggestsOnlyCloseNames) {
  const std::vector<std::string> names{"evaluate", "export"};
  EXPECT_EQ(nearest("evalute", names), "evaluate");
  EXPECT_EQ(nearest("serve", names), std::nullopt);
}

}  // namespace
}  // namespace fitmill

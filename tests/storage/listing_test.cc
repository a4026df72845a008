#include "fitmill/storage/listing.h"

#include "support.h"

namespace fitmill {
namespace {

struct Listing : InFolder {
  std::vector<std::string> list(std::vector<std::string> inputs) {
    for (std::string& input : inputs) input = path(input);
    std::vector<std::string> names;
    for (const FileInfo& file : list_files(inputs))
      names.push_back(file.path.substr(path("").size()));
    return names;
  }
};

TEST_F(Listing, FoldersAndPatternsAreSortedAndSkipMarkers) {
  for (const char* const name :
       {"d/b.csv", "d/a.csv", "d/sub/c.csv", "d/_SUCCESS", "d/.a.crc", "d/_tmp/x.csv"})
    write(name, "x");
  EXPECT_THAT(list({"d"}), ElementsAre("d/a.csv", "d/b.csv", "d/sub/c.csv"));
  EXPECT_EQ(list({"d/*"}), list({"d"}));
  EXPECT_THAT(list({"d/sub", "d/?.csv"}), ElementsAre("d/sub/c.csv", "d/a.csv", "d/b.csv"));
}

TEST_F(Listing, AFileWhoseNameLooksLikeAPatternIsItself) {
  write("a[1].csv", "x");
  write("a1.csv", "x");
  EXPECT_THAT(list({"a[1].csv"}), ElementsAre("a[1].csv"));
}

TEST_F(Listing, EveryInputMustMatchAndNoFileMayComeTwice) {
  write("d/a.csv", "x");
  EXPECT_THAT(error_of([&] { list({"d", "*.tsv"}); }), HasSubstr("*.tsv: no file matches"));
  EXPECT_THAT(error_of([&] { list({"d", "d/../d/a.csv"}); }), HasSubstr("given twice"));
}

TEST_F(Listing, CopiesHaveTheSameContents) {
  const std::string text(200'000, 'x');
  const FileInfo original = stat_file(write("a", text + "1"));
  EXPECT_TRUE(have_same_contents(original, stat_file(write("b", text + "1"))));
  EXPECT_FALSE(have_same_contents(original, stat_file(write("c", text + "2"))));
}

}  // namespace
}  // namespace fitmill

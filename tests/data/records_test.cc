#include "data/data_support.h"
#include "data/records/spelling.h"
#include "fitmill/data/tfrecord.h"

namespace fitmill {
namespace {

using namespace std::string_literals;

using Records = DataTest;

std::string field(int number, const std::string& bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

// `kind` is 1 for bytes, 2 for floats and 3 for integers.
std::string feature(const std::string& name, int kind, const std::string& list) {
  return field(1, field(1, name) + field(2, field(kind, list)));
}

std::string sample_example() {
  return field(1, feature("y", 3, field(1, "\x01")) +
                      feature("a", 1, field(1, "p") + field(1, "q")) +
                      feature("b", 2, field(1, "\0\0\xc0\x3f"s)));
}

TEST(Spelling, IntegersOfEveryLengthAreAsTheStandardLibraryWritesThem) {
  for (int64_t start = 1; start < 100'000'000'000; start *= 10) {
    for (int64_t value = start - 11'000; value < start + 11'000; ++value) {
      std::string text;
      append_number(value, text);
      ASSERT_EQ(text, std::to_string(value));
    }
  }
}

TEST_F(Records, JsonKeepsEveryDigitAndTakesMembersInAnyOrder) {
  EXPECT_EQ(read(R"({"y": 1, "id": 18446744073709551615, "user": {"zip": "007"}})"
                 "\r\n\n"
                 R"({"tags": ["a", 2], "id": null, "y": false, "user": {"zip": "\u00e9"}})"),
            (Cells{{"y", "id", "user.zip", "tags"},
                   {"1", "18446744073709551615", "007", ""},
                   {"false", "", "é", R"(["a",2])"}}));
}

TEST_F(Records, AJsonColumnMayFirstAppearFarIntoTheFile) {
  std::string text;
  for (int row = 0; row < 5000; ++row) text += "{\"y\":0}\n";
  const Cells cells = read(text + "{\"late\":7,\"y\":1}\n");
  EXPECT_THAT(cells[1], ElementsAre("0", ""));
  EXPECT_THAT(cells.back(), ElementsAre("1", "7"));
}

TEST_F(Records, BadJsonNamesItsLine) {
  EXPECT_THAT(error_in("{\"y\":1}\n{\"y\":tru}\n"), HasSubstr("data:2: 'tru' is not a JSON value"));
  EXPECT_THAT(error_in("{\"y\":1}\n{\"y\":1,\"y\":0}\n"),
              HasSubstr("data:2: this row has 'y' twice"));
  EXPECT_THAT(error_in("[{\"y\":1},\n{\"y\":0}]\n"), HasSubstr("one object on each line"));
  EXPECT_THAT(error_in("{\"y\":1,\"a\":[[1]]}\n"), HasSubstr("column 'a' holds lists of lists"));
  EXPECT_THAT(error_in("{\"a\":1}\n{\"a\":{\"b\":1}}\n"),
              HasSubstr("column 'a' holds objects in some"));
}

TEST_F(Records, ABudgetCoversBadRowsButNotAFileThatIsCutShort) {
  options.max_bad_rows = 1;
  const Source source = open("{\"y\":1}\n{\"junk\":1,\"y\":?}\n{\"y\":0}\n");
  EXPECT_THAT(source.schema().columns, ElementsAre("y"));
  EXPECT_EQ(cells_of(source, source.schema().columns), (Cells{{"1"}, {"0"}}));
  ASSERT_EQ(source.rejections().size(), 1);
  EXPECT_EQ(source.rejections()[0].line, 2);
  EXPECT_THAT(error_in("{\"y\":1}\n?\n?\n"), HasSubstr("over 1 rows are bad"));
  EXPECT_THAT(error_in("{\"y\":1}\n{\"y\":"), HasSubstr("cut short"));
}

TEST_F(Records, AnExampleHasValuesAndLists) {
  const std::string minus_one = std::string(9, '\xff') + '\x01';
  EXPECT_EQ(read(as_tfrecord(sample_example()) +
                 as_tfrecord(field(1, feature("y", 3, "\x08" + minus_one)))),
            (Cells{{"y", "a", "b"}, {"1", R"(["p","q"])", "1.5"}, {"-1", "", ""}}));
}

TEST_F(Records, NoChangedBitOfATfRecordGoesUnnoticed) {
  const std::string record = as_tfrecord(sample_example());
  for (size_t bit = 0; bit < 8 * record.size(); ++bit) {
    std::string damaged = record;
    damaged[bit / 8] ^= 1 << (bit % 8);
    EXPECT_THAT(error_in(record + damaged), AllOf(HasSubstr("data: row 2"), HasSubstr("checksum")));
  }
  for (size_t size = 1; size < record.size(); ++size)
    EXPECT_THAT(error_in(record + record.substr(0, size)), HasSubstr("cut short"));
}

TEST_F(Records, AFalseLengthIsRefusedThoughItsChecksumFits) {
  // A record's data is framed just as its length is.
  const std::string header = as_tfrecord(bytes_of(std::array{uint64_t{1} << 40})).substr(12);
  EXPECT_THAT(error_in(header + "data"), HasSubstr("over the limit of 16 MiB"));
}

TEST_F(Records, FuzzedJsonLinesReadWholeOrNameTheFile) {
  fuzz(2000, [&](Random& random) {
    options.max_bad_rows = random.below(3);
    expect_whole_or_named(
        mutate(R"({"y":1,"a":"p\n\u00e9","b":[1,"x",null],"c":{"d":2.5e3,"e":true}})"
               "\n"
               R"({"c":{"d":NaN},"y":0})"
               "\n{}\n",
               {"\"", "\\", "{", "}", "[", "]", ",", ":", "\n", "null", "\\ud800", "\"y\":1,", "-",
                "\xff"},
               random));
  });
}

TEST_F(Records, FuzzedExamplesReadWholeOrNameTheFile) {
  fuzz(2000, [&](Random& random) {
    options.max_bad_rows = random.below(3);
    const auto garble = [&](const std::string& bytes) {
      return mutate(bytes, {"\x0a", "\x12", "\x1a", "\x08", "\x0d", "\x01", "\x80", "\xff\xff\xff"},
                    random);
    };
    // Checksums and lengths are made to fit at each depth in turn, or they would hide what is
    // inside.
    const std::array records{garble(as_tfrecord(sample_example())),
                             as_tfrecord(garble(sample_example())),
                             as_tfrecord(field(1, feature(garble("name"), 1 + random.below(3),
                                                          garble(field(1, "\x01\x02\x03\x04")))))};
    expect_whole_or_named(as_tfrecord(sample_example()) + records[random.below(3)]);
  });
}

}  // namespace
}  // namespace fitmill

#include "data/data_support.h"

namespace fitmill {
namespace {

using Csv = DataTest;
using namespace std::string_literals;

TEST_F(Csv, FilesAsPeopleSaveThemReadLikeTheCleanOne) {
  const Cells clean{{"y", "site", "price"}, {"1", "a b", "1.5"}, {"0", "", "20"}};
  for (const char* const text : {
           "y,site,price\n1,a b,1.5\n0,,20\n",
           "y,site,price\n1,a b,1.5\n0,,20",
           "\xef\xbb\xbfy,site,price\r\n1,a b,1.5\r\n0,,20\r\n",
           "y,site,price\r1,a b,1.5\r0,,20\r",
           "y\tsite\tprice\n1\ta b\t1.5\n0\t\t20\n",
           "y|site|price\n1|a b|1.5\n0||20\n",
           "sep=;\ny;site;price\n1;a b;1,5\n0;;20\n",
           " y , site , price \n 1 , a b , 1.5 \n 0 , , 20 \n",
           "\"y\",\"site\",\"price\"\n\"1\", \"a b\" ,\"1.5\"\n\"0\",\"\",\"20\"\n",
           "Clicks in May\n\ny,site,price\n\n1,a b,1.5\n,,\n \n0,,20\n\n",
           "Clicks,,\n,,\ny,site,price\n1,a b,1.5\n0,,20\n",
       }) {
    EXPECT_EQ(read(text), clean) << text;
  }
}

TEST_F(Csv, QuotesCountOnlyAtTheStartOfACell) {
  EXPECT_EQ(read("y,a\n1,5\" disk\n0,\"Best\" offer\n1,\"x,\"\"y\"\"\r\nz\"\n"),
            (Cells{{"y", "a"}, {"1", "5\" disk"}, {"0", "\"Best\" offer"}, {"1", "x,\"y\"\nz"}}));
}

TEST_F(Csv, RandomTablesSurviveQuotingAcrossSegmentBorders) {
  Random random(1);
  Cells table{{"y", "a", "b"}};
  std::string text = "y,a,b\n";
  while (text.size() < 3'000'000) {
    text += table.emplace_back(1, std::to_string(table.size()))[0];
    for (int column = 0; column < 2; ++column) {
      std::string cell = "<";
      // Now and then a cell is longer than a segment.
      for (size_t n = random.below(table.size() % 20'000 == 0 ? 1'500'000 : 12); n > 0; --n)
        cell += "a,\"\n1"[random.below(5)];
      text += ",\"";
      for (const char c : table.back().emplace_back(cell + ">")) text.append(c == '"' ? 2 : 1, c);
      text += '"';
    }
    text += '\n';
  }
  EXPECT_TRUE(read(text) == table);
  EXPECT_THAT(error_in(text + "1,2\n"), HasSubstr(fmt::format("data:{}: expected 3 cells",
                                                              std::ranges::count(text, '\n') + 1)));
}

TEST_F(Csv, RandomQuotedCellsOfOneLineAreRead) {
  Random random(2);
  for (const std::string end : {"\n", "\r\n"}) {
    Cells table{{"y", "a", "b"}};
    std::string text = "y,a,b" + end;
    while (table.size() < 2000) {
      text += table.emplace_back(1, std::to_string(table.size()))[0];
      for (int column = 0; column < 2; ++column) {
        std::string& cell = table.back().emplace_back();
        for (size_t n = random.below(20); n > 0; --n) cell += "a,1"[random.below(3)];
        const bool is_quoted = cell.contains(',') || random.below(2) == 0;
        text += is_quoted ? ",\"" + cell + '"' : ',' + cell;
      }
      text += end;
    }
    EXPECT_TRUE(read(text) == table);
    EXPECT_THAT(error_in(text + "1,\"2,3\"\n1,2,3,4\n"),
                HasSubstr("data:2001: expected 3 cells, got 2"));
  }
}

TEST_F(Csv, AShortRowAndALongOneDoNotCancelOut) {
  EXPECT_THAT(error_in("y,a,b\n1,2,3\n1,2,3\n1,2\n1,2,3,4\n"),
              HasSubstr("data:4: expected 3 cells, got 2: '1,2'"));
}

TEST_F(Csv, StrayQuotesAreNamedAndCanBeTurnedOff) {
  EXPECT_THAT(error_in("y,a\n1,b\n0,\"c\n1,d\n"),
              HasSubstr("data:3: this row has a quote that is never closed"));
  const char* const two_strays = "y,a\n1,b\n0,\"c\n1,\"d\n";
  EXPECT_THAT(error_in(two_strays), AllOf(HasSubstr("data:3:"), HasSubstr("data.quotes=false")));
  options.quotes = false;
  EXPECT_EQ(read(two_strays).size(), 4);
}

TEST_F(Csv, AmbiguousThousandsNeedTheDecimalMark) {
  const char* const text = "y;a\n1;1.234\n0;1.234,5\n";
  EXPECT_THAT(error_in(text),
              AllOf(HasSubstr("data:2: '1.234' is ambiguous"), HasSubstr("data.decimal")));
  options.decimal = ",";
  EXPECT_EQ(read(text), (Cells{{"y", "a"}, {"1", "1234"}, {"0", "1234.5"}}));
}

TEST_F(Csv, WhatIsNotATableIsRefusedByName) {
  EXPECT_THAT(error_in("\xff\xfey\0,\0"s), HasSubstr("UTF-16"));
  EXPECT_THAT(error_in("\x1f\x8b\x08"), HasSubstr("cut short"));
  EXPECT_THAT(error_in("\n\n"), HasSubstr("no rows"));
  EXPECT_THAT(error_in("y,a,a\n1,2,3\n"), HasSubstr("two columns are named 'a'"));
  EXPECT_THAT(error_in("y,a\n1," + std::string(17 << 20, 'x') + "\n"),
              HasSubstr("limit of 16 MiB"));
}

TEST_F(Csv, ColumnsWithNoHeaderAreNumbered) {
  options.label = {"c0"};
  EXPECT_EQ(read("1,c0\n0,b\n"), (Cells{{"c0", "c1"}, {"1", "c0"}, {"0", "b"}}));
  EXPECT_EQ(read("yes,a\nno,b\n").size(), 3);
  options.names = {"y", "site"};
  EXPECT_EQ(read("1,a\n"), read("y,site\n1,a\n"));
}

TEST_F(Csv, FilesMayOrderTheirColumnsDifferentlyOrBeEmpty) {
  write("d/0", "");
  write("d/1", "y,a\n1,p\n");
  write("d/2", "y,a\n");
  write("d/3", "A\ty\nq\t0\n");
  const Source source(list_files(std::vector{path("d")}), options, nullptr, pool);
  EXPECT_EQ(cells_of(source, source.schema().columns), (Cells{{"1", "p"}, {"0", "q"}}));
}

TEST_F(Csv, AFileToScoreMayLackTheLabelButNothingElse) {
  const Encoding trained{.schema = {{"y", "a", "b"}}, .targets = {{Labels{"y", {"0", "1"}}}}};
  EXPECT_EQ(read("p,7\n,\n", &trained), (Cells{{"a", "b"}, {"p", "7"}, {"", ""}}));
  EXPECT_THAT(error_in("1,7\n0,8\n", &trained), HasSubstr("not clear which is which"));

  const Encoding headed{.schema = {{"y", "a", "b"}, true}, .targets = trained.targets};
  EXPECT_THAT(error_in("1,p,7\n", &headed), HasSubstr("data.header=false"));
}

TEST_F(Csv, AFileThatChangesAfterTheScanIsRefused) {
  const Source source = open("y,a\n1,p\n");
  std::filesystem::last_write_time(write("data", "y,a\n0,q\n"), {});
  EXPECT_THAT(error_of([&] { cells_of(source, source.schema().columns); }), HasSubstr("changed"));
}

TEST_F(Csv, FuzzedFilesReadWholeOrNameTheFile) {
  fuzz(3000, [&](Random& random) {
    options.decimal = random.below(2) == 0 ? "auto" : ",";
    options.max_bad_rows = random.below(3);
    expect_whole_or_named(mutate(
        random.below(2) == 0 ? "y;a;b\n1;\"p;q\";2,5\n0;;3\n1;r;\n" : "y,a\n1,\"p\"\n0,\"\"\n",
        {"\"", "\n", "\r", ";", ",", "\t", " ", "\"\"", "1.000", "\xef\xbb\xbf"}, random));
  });
}

TEST_F(Csv, ABudgetLeavesOutBadRowsAndKeepsTheirLines) {
  options.max_bad_rows = 2;
  Source source = open("y,a\n1,\"p\nq\"\n0\n\n1,r\n0,s,t\n0,u\n");
  EXPECT_TRUE(source.sift(source.schema().columns, [](const RawRows& /*rows*/) {}, pool));
  EXPECT_EQ(cells_of(source, source.schema().columns),
            (Cells{{"1", "p\nq"}, {"1", "r"}, {"0", "u"}}));
  EXPECT_THAT(source.rejections(), ElementsAre(testing::Field(&Rejection::line, 4),
                                               testing::Field(&Rejection::line, 7)));
  EXPECT_EQ(source.locate(2).line, 8);
}

}  // namespace
}  // namespace fitmill

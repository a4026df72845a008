#include "data/data_support.h"

namespace fitmill {
namespace {

using Libsvm = DataTest;

TEST_F(Libsvm, ReadsLabelsAndEntriesWhateverTheSpacing) {
  const Source source = open("# about\n+1 qid:3 3:1\t07:-2.5e1  # note\r\n\n-1\n5:1 \n");
  ASSERT_TRUE(source.schema().is_sparse);
  EXPECT_EQ(cells_of(source, source.schema().columns), (Cells{{"+1"}, {"-1"}, {""}}));

  ChunkReader reader(source, {}, 1);
  const SparseRows sparse = reader.read(source.chunks()[0], 0).sparse;
  EXPECT_THAT(sparse.starts, ElementsAre(0, 2, 2, 3));
  EXPECT_THAT(sparse.values, ElementsAre(1, -25, 1));
  EXPECT_EQ(sparse.ids[1], "7");
}

TEST_F(Libsvm, ABadEntryNamesFileLineAndValue) {
  for (const char* const entry : {"4:", "x:1", "4", "4:nan", "4:1e99", "1:4:1"}) {
    EXPECT_THAT(
        error_in(fmt::format("1 3:1\n\n0 2:1 {}\n", entry)),
        HasSubstr(fmt::format("data:3: expected an entry such as 12:0.5, got '{}'", entry)));
  }
}

TEST_F(Libsvm, ATableWithTimesIsNotMistakenForIt) {
  options.label = {"c0"};
  EXPECT_FALSE(open("1\t12:30\tnews\n0\t13:00\tgames\n").schema().is_sparse);
  EXPECT_FALSE(open("12:30,1\n13:00,0\n").schema().is_sparse);
}

TEST_F(Libsvm, AQueryIdIsAColumnAndLibffmHasFields) {
  EXPECT_EQ(cells_of(open("1 qid:3 3:1\n0 3:1\n"), std::array{std::string("qid")}),
            (Cells{{"3"}, {""}}));
  const Source source = open("1 0:5:1 2:7:0.5\n0 1:5:1\n");
  ChunkReader reader(source, {}, 1);
  const SparseRows sparse = reader.read(source.chunks()[0], 0).sparse;
  EXPECT_THAT(sparse.fields, ElementsAre(0, 2, 1));
  EXPECT_THAT(sparse.values, ElementsAre(1, 0.5, 1));
  EXPECT_EQ(sparse.ids[1], "7");
}

TEST_F(Libsvm, FuzzedFilesReadWholeOrNameTheFile) {
  fuzz(2000, [&](Random& random) {
    options.max_bad_rows = random.below(3);
    expect_whole_or_named(mutate(
        random.below(2) == 0 ? "1 3:1 4:0.5\n0 qid:1 2:1 # c\n" : "1 0:3:1 1:4:0.5\n0 2:02:1\n",
        {"\n", "\r", "\t", " ", ":", "#", "qid:", "0", "99999999999999999999", "e9"}, random));
  });
}

}  // namespace
}  // namespace fitmill

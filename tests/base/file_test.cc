#include "fitmill/base/file.h"

#include "support.h"

namespace fitmill {
namespace {

namespace fs = std::filesystem;
using AtomicWrite = InFolder;

TEST_F(AtomicWrite, LeavesTheOldFileAndNoDraftUnlessCommitted) {
  write("out", "old");
  AtomicFile(path("out")).append("new");
  EXPECT_EQ(contents_of(path("out")), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(path("")), {}), 1);
}

TEST_F(AtomicWrite, WritesThroughALinkAndKeepsAFilePrivate) {
  fs::permissions(write("real", "old"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path("real"), path("link"));
  AtomicFile file(path("link"));
  file.append("new");
  file.commit();
  EXPECT_TRUE(fs::is_symlink(path("link")));
  EXPECT_EQ(contents_of(path("real")), "new");
  EXPECT_EQ(fs::status(path("real")).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(AtomicWrite, JoinsPiecesOfAnySize) {
  Random random(1);
  std::string expected;
  AtomicFile file(path("out"));
  while (expected.size() < 10'000'000) {
    const std::string piece(random.below(3'000'000), static_cast<char>(random.next()));
    file.append(piece);
    expected += piece;
  }
  file.commit();
  EXPECT_TRUE(contents_of(path("out")) == expected);
}

TEST_F(AtomicWrite, RefusesAFolderOrAMissingParent) {
  EXPECT_THAT(error_of([&] { const AtomicFile file(path("")); }),
              HasSubstr("not an ordinary file"));
  EXPECT_THAT(error_of([&] { const AtomicFile file(path("a/b")); }),
              HasSubstr("there is no folder"));
}

}  // namespace
}  // namespace fitmill

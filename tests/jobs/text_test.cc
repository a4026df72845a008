// The small readers of text that jobs have: MPI options, secrets, metrics and event files.

#include "jobs/event_mirror.h"
#include "jobs/metric_finder.h"
#include "jobs/mpi_options.h"
#include "jobs/secrets.h"
#include "support.h"

namespace fitmill::jobs {
namespace {

TEST(MpiOptions, QuotesJoinWordsAndNothingIsExpanded) {
  EXPECT_THAT(words_of(R"( -x A="b 'c'"  '' $HOME\ *)"),
              ElementsAre("-x", "A=b 'c'", "", "$HOME\\", "*"));
  EXPECT_THAT(error_of([] { words_of("-x 'A"); }), HasSubstr("not closed"));
}

TEST(MpiOptions, FuzzedKeepTheirOtherWordsWhenASecretIsTakenOut) {
  Random random(2);
  int checked = 0;
  for (int round = 0; round < 1000; ++round) {
    const std::string options =
        mutate(R"(--mca a "b c" -x 'D=e"f')", {"'", "\"", " ", "\t", "="}, random);
    std::vector<std::string> words;
    if (error_of([&] { words = words_of(options); }) != "no error") continue;
    words.insert(words.begin(), {"-x", "TOKEN"});
    EXPECT_EQ(words_of(without_values("-x TOKEN=1 " + options, {{"TOKEN", ""}})), words);
    ++checked;
  }
  EXPECT_GT(checked, 100);
}

TEST(Secrets, AreToldFromSettingsOfLikeNames) {
  for (const char* const name :
       {"HF_TOKEN", "apiKey", "AWS_ACCESS_KEY_ID", "PGPASSWORD", "MYSQL_PWD"})
    EXPECT_TRUE(looks_secret(name, "x")) << name;
  for (const char* const name :
       {"TOKENIZERS_PARALLELISM", "MAX_NEW_TOKEN", "MONKEY", "SORT_KEY", "PWD", "OLDPWD", "PATH"})
    EXPECT_FALSE(looks_secret(name, "/x")) << name;
  EXPECT_TRUE(looks_secret("STORE", "redis://:pw@host"));
  EXPECT_FALSE(looks_secret("STORE", "redis://host:6379/0"));
}

TEST(Secrets, AreMaskedLineByLineAndLongestFirst) {
  const Masker masker(
      Plan{.secrets = {{"A", "first-line\nsecond-line"}, {"B", "first-"}, {"C", "1"}}});
  std::string text = "1 first-line first-second-line";
  masker.mask(text);
  EXPECT_EQ(text, "1 [secret] [secret][secret]");
}

TEST(MetricFinder, MatchesWithinLinesOfEitherEnding) {
  const MetricFinder finder({{"a", R"(^a=(\S*)$)"}, {"b", R"(b=\s*(\d+))"}, {"c", "(x*)"}});
  std::map<std::string, double> latest;
  EXPECT_FALSE(finder.scan("b=\n2\nza=1\n\xff\n", latest));
  EXPECT_TRUE(finder.scan("z\ra=tensor(1e-3),\r\nb=1 b= 2", latest));
  EXPECT_EQ(latest, (std::map<std::string, double>{{"a", 1e-3}, {"b", 2}}));
}

using EventMirrorTest = InFolder;

TEST_F(EventMirrorTest, HoldsOnlyWholeRecordsWhereverTheSourceIsCut) {
  const auto record = [](char size) {
    return size + std::string(7, '\0') + std::string(size + 8, 'x');
  };
  const std::string whole = record(3) + record(20);
  std::filesystem::create_directory(path("run"));
  EventMirror mirror(path("mirror"));
  for (size_t size = 16; size <= whole.size(); ++size) {
    write("run/a.tfevents.1", whole.substr(0, size));
    mirror.update("name", path("run"));
    const size_t first = size >= record(3).size() ? record(3).size() : 0;
    const size_t expected = size == whole.size() ? size : first;
    EXPECT_EQ(contents_of(path("mirror/name/a.tfevents.1")), whole.substr(0, expected));
  }
}

}  // namespace
}  // namespace fitmill::jobs

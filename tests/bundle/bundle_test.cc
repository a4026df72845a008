#include <thread>

#include "estimator/estimator_support.h"

namespace fitmill {
namespace {

class Bundle : public EstimatorTest {
 protected:
  void SetUp() override {
    EstimatorTest::SetUp();
    write("train.csv", clicks_csv(200, 1));
    train("m", {"train.max_steps=30", "model.batch_norm=true"});
  }

  [[nodiscard]] std::vector<float> score(const std::string& model) const {
    return Predictor(path(model))
        .predict({"price", "user", "site"}, {{"12.5", "u3", "s1"}, {"", "new", "s2"}});
  }

  [[nodiscard]] std::string load_error(const std::string& model) const {
    return error_of([&] { (void)score(model); });
  }
};

TEST_F(Bundle, ScoresAlikeAsAModelDirAFolderAndAnArchive) {
  Predictor(path("m")).export_to(path("a.tar.gz"));
  Predictor(path("a.tar.gz")).export_to(path("b.tar.gz"));
  EXPECT_EQ(score("m/best"), score("m"));
  EXPECT_EQ(score("a.tar.gz"), score("m"));
  EXPECT_TRUE(contents_of(path("a.tar.gz")) == contents_of(path("b.tar.gz")));
}

TEST_F(Bundle, RowsInMemoryScoreAsTheyDoInAFileOnAnyThread) {
  std::string csv;
  const Predictor model(path("m"));
  predict(model, {write("new.csv", "site,user,price\ns1,u3,12.5\n")}, {},
          [&](std::string_view text) { csv += text; });
  const float expected = *parse<float>(split(csv, '\n').at(1));
  const std::vector<std::vector<std::string>> rows(1500, {"12.5", "u3", "s1"});
  const auto check = [&] {
    EXPECT_EQ(model.predict({"price", "user", "site"}, rows), std::vector(1500, expected));
  };
  const std::jthread other(check);
  check();
}

TEST_F(Bundle, ProbesCatchAChangedEncoding) {
  auto manifest = nlohmann::json::parse(contents_of(path("m/best/manifest.json")));
  manifest["encoding"]["features"][0]["number"]["takes_log"] = false;
  write("m/best/manifest.json", manifest.dump());
  EXPECT_THAT(load_error("m"), HasSubstr("probe row"));
}

TEST_F(Bundle, ALaterFormatIsRefusedByName) {
  write("m/best/manifest.json", R"({"format": 99})");
  EXPECT_THAT(load_error("m"), HasSubstr("it has format '99'"));
}

TEST_F(Bundle, ExportChecksEveryByte) {
  write(weights_of("m"), contents_of(weights_of("m")) + "more");
  EXPECT_THAT(error_of([&] { Predictor(path("m")).export_to(path("a.tar.gz")); }),
              HasSubstr("checksum"));
  EXPECT_FALSE(std::filesystem::exists(path("a.tar.gz")));
}

TEST_F(Bundle, FuzzedFilesLoadOrAreRefused) {
  Predictor(path("m")).export_to(path("a.tar.gz"));
  Random random(1);
  for (const std::string& file :
       {path("m/best/manifest.json"), weights_of("m"), path("a.tar.gz")}) {
    const std::string sound = contents_of(file);
    int refused = 0;
    for (int i = 0; i < 300; ++i) {
      // Half of the changes fall in the first part, where a weights file has its header and index.
      const size_t part = i % 2 == 0 ? sound.size() : std::min<size_t>(sound.size(), 3000);
      std::string changed = mutate(sound.substr(0, part),
                                   {"9", "0", "-", "99999999999", "[", "null", "\xff"}, random);
      if (i % 2 == 1) changed.resize(part);
      write(file, changed + sound.substr(part));
      refused += load_error(file.ends_with(".gz") ? "a.tar.gz" : "m") == "no error" ? 0 : 1;
    }
    EXPECT_GT(refused, 150) << file;
    write(file, sound);
  }
}

}  // namespace
}  // namespace fitmill

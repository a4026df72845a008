#include "fitmill/base/settings.h"

#include <nlohmann/json.hpp>

#include "support.h"

namespace fitmill {
namespace {

struct SettingsTest : InFolder {
  SettingsTest() {
    settings.add("train.epochs", epochs, "");
    settings.add("train.shuffle", shuffle, "");
    settings.add("model.dropout", dropout, "").between(0, 1);
    settings.add("model.name", name, "").one_of({"fm", "dlrm"});
    settings.add("model.hidden", hidden, "").between(1, 100);
    settings.add("data.positive", positive, "");
  }

  std::string load(std::string_view text) {
    return error_of([&] { settings.load(write("c.yaml", text)); });
  }

  int64_t epochs = 1;
  bool shuffle = true;
  double dropout = 0;
  std::string name = "fm";
  std::vector<int64_t> hidden;
  std::string positive;
  Settings settings;
};

TEST_F(SettingsTest, YamlJsonAndAssignmentsAgree) {
  const nlohmann::json defaults = settings.to_json();
  for (const char* const text : {"train.epochs=1e3", "train.shuffle=no", "model.hidden=[4, 2]",
                                 "model.name=DLRM", "data.positive=1.10"}) {
    settings.assign(text);
  }
  const nlohmann::json assigned = settings.to_json();
  EXPECT_EQ(epochs, 1000);
  EXPECT_THAT(hidden, ElementsAre(4, 2));
  EXPECT_EQ(positive, "1.10");
  for (
      const char* const text :
      {"\xef\xbb\xbftrain: {epochs: 1000, shuffle: false}\r\nmodel:\r\n  hidden: [4, 2]\r\n  name: "
       "dlrm\r\ndata.positive: 1.10",
       R"({"train": {"epochs": 1000, "shuffle": false}, "model.hidden": [4, 2], "model.name": "dlrm", "data": {"positive": "1.10"}})"}) {
    settings.restore(defaults);
    EXPECT_EQ(load(text), "no error");
    EXPECT_EQ(settings.to_json(), assigned);
  }
}

TEST_F(SettingsTest, AnUnknownKeySuggestsTheNearest) {
  EXPECT_THAT(load("train:\n  epoch: 3"),
              AllOf(HasSubstr("c.yaml:2:"), HasSubstr("did you mean train.epochs?")));
  EXPECT_THAT(load("dropout: 3"), HasSubstr("did you mean model.dropout?"));
}

TEST_F(SettingsTest, ABadValueNamesKeyAndValue) {
  EXPECT_THAT(load("train.epochs: 1.5"),
              HasSubstr("train.epochs: expected a whole number, got '1.5'"));
  EXPECT_THAT(load("train.epochs: -1"), HasSubstr("expected 0 or more, got -1"));
  EXPECT_THAT(load("model.dropout: nan"), HasSubstr("expected 0 to 1, got nan"));
  EXPECT_THAT(load("model.hidden: [4, 0]"), HasSubstr("expected 1 to 100, got 0"));
  EXPECT_THAT(load("model.name: gbdt"), HasSubstr("expected one of fm, dlrm, got 'gbdt'"));
  EXPECT_THAT(load("train.epochs: 1\ntrain: {epochs: 2}"),
              HasSubstr(":2: train.epochs is set twice"));
}

TEST_F(SettingsTest, NothingAfterTheSettingsIsIgnored) {
  EXPECT_THAT(load("{train.epochs: 2}\n, model.name: fm"),
              HasSubstr(":2: expected the end of the file"));
  EXPECT_THAT(load("train.epochs: 2\n---\nmodel.name: fm"),
              HasSubstr(":2: expected the end of the file"));
}

TEST_F(SettingsTest, DeepNestingIsRefused) {
  EXPECT_THAT(load("a: " + std::string(100000, '[')), HasSubstr("not valid YAML"));
}

TEST_F(SettingsTest, FuzzedFilesLoadOrNameTheFile) {
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const std::string text = mutate(
        "train:\n  epochs: 3\nmodel: {hidden: [4, 2], name: fm}\n",
        {":", "\n", "[", "{", "}", "&a ", "*a", "- ", "? ", "\"", "~", "---\n", ","}, random);
    EXPECT_THAT(load(text), testing::AnyOf("no error", HasSubstr("c.yaml"))) << text;
  }
}

}  // namespace
}  // namespace fitmill

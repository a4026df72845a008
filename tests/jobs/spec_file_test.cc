#include <fmt/format.h>

#include "fitmill/jobs/client.h"
#include "support.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

constexpr std::string_view kSample = R"(name: first
entry: /bin/sh
inputs:
  train: {uri: /bin/sh, sharded: true}
hyperparameters: {a: 1.10, b: "1.10", c: [True, ~, .5, 007], d: {e: no}, f: 99999999999999999999}
arguments: [-c, 1.10]
env: {DEBUG: 1}
metrics: {loss: 'loss=(\S+)'}
distribution: torch
)";

using SpecFile = InFolder;

TEST_F(SpecFile, TypesHyperparametersAndKeepsAllElseAsText) {
  const JobSpec spec = JobSpec::load(write("job.yaml", kSample));

  EXPECT_EQ(spec.hyperparameters,
            json::parse(R"({"a": 1.1, "b": "1.10", "c": [true, null, 0.5, "007"],
                                                  "d": {"e": "no"}, "f": "99999999999999999999"})"));
  EXPECT_THAT(spec.arguments, ElementsAre("-c", "1.10"));
  EXPECT_EQ(spec.env.at("DEBUG"), "1");
  EXPECT_EQ(JobSpec::load(write("job.json", json(spec).dump())), spec);
}

TEST_F(SpecFile, ErrorsNameTheLine) {
  const auto error_in = [&](std::string_view text) {
    return error_of([&] { JobSpec::load(write("job.yaml", text)); });
  };
  EXPECT_THAT(error_in("inputs:\n  a:\n    path: x"), HasSubstr("job.yaml:3: an input has a uri"));
  EXPECT_THAT(error_in("env:\n  A: 1\n  A: 2"), HasSubstr("job.yaml:3: 'A' is set twice"));
  EXPECT_THAT(error_in("\narguments: --a b"), HasSubstr("job.yaml:2: expected a list"));
  EXPECT_THAT(error_in("hyperparameters: &a {x: *a}"), HasSubstr("nested over 16 deep"));
}

TEST_F(SpecFile, AliasesCannotBlowItUp) {
  std::string text = "hyperparameters:\n  a0: &a0 [1]\n";
  for (int i = 1; i < 15; ++i)
    text += fmt::format("  a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(error_of([&] { JobSpec::load(write("job.yaml", text)); }), HasSubstr("too long"));
}

TEST_F(SpecFile, FuzzedIsPlannedOrRefusedWithAnError) {
  Random random(4);
  int planned = 0;
  for (int round = 0; round < 400; ++round) {
    const std::string text =
        mutate(std::string(kSample),
               {"{", "[", ": ", "\n  ", "&a ", "*a", R"("\0")", "\xff", "1e999"}, random);
    const std::string error = error_of(
        [&] { (void)Client(path("home")).dry_run(JobSpec::load(write("job.yaml", text))).dump(); });
    planned += error == "no error" ? 1 : 0;
  }
  EXPECT_GT(planned, 10);
  EXPECT_LT(planned, 390);
}

}  // namespace
}  // namespace fitmill::jobs

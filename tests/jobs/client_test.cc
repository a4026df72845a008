#include "fitmill/jobs/client.h"

#include <future>

#include "support.h"

namespace fitmill::jobs {
namespace {

// ThreadSanitizer starts a thread in each forked child, which then cannot join a namespace.
#ifdef __SANITIZE_THREAD__
constexpr const char* kIsolation = "off";
#else
constexpr const char* kIsolation = "auto";
#endif

class ClientTest : public InFolder {
 protected:
  [[nodiscard]] Client client() const { return Client(path("home")); }

  JobSpec script(const std::string& name, std::string_view text) {
    return {.name = name, .entry = write(name + ".sh", text), .isolation = kIsolation};
  }
};

TEST_F(ClientTest, FitWaitsAndAttachGivesTheWholeSpecBack) {
  JobSpec spec =
      script("whole", R"(echo "$@" "$MODE"; cat "$SM_CHANNEL_TRAIN/x" > "$SM_MODEL_DIR/m")");
  spec.inputs["train"] = {write("x", "1"), true, "text/csv"};
  spec.hyperparameters = {{"rate", 1e-5}, {"layers", {64, 32}}};
  spec.set_hyperparameter_text("version", "1.10");
  spec.arguments = {"a,b", "[c]"};
  spec.env["MODE"] = "fast";
  spec.metrics["rate"] = R"(rate (\S+))";
  spec.distribution = "none";
  spec.time_limit = 99.5;

  std::string log;
  const JobStatus status = client().fit(spec, [&](std::string_view text) { log += text; }).status();

  EXPECT_EQ(log, "--layers [64, 32] --rate 1e-05 --version 1.10 a,b [c] fast\n");
  EXPECT_EQ(status.metrics.at("rate"), 1e-5);
  EXPECT_THAT(contents_of(status.model_data), testing::StartsWith("\x1f\x8b"));
  EXPECT_EQ(client().attach("whole").spec(), spec);
}

TEST_F(ClientTest, FitThrowsWithTheReasonOfTheLastAttempt) {
  JobSpec spec = script("bad", "echo attempt $FITMILL_ATTEMPT; exit 4");
  spec.retries = 1;
  EXPECT_THAT(error_of([&] { client().fit(spec); }),
              HasSubstr("job bad failed: algo-1 exited with status 4: attempt 2"));
}

TEST_F(ClientTest, AStopRightAfterSubmitIsNotLost) {
  const Job job = client().submit(script("long", "sleep 1000"));
  job.stop();
  EXPECT_EQ(job.wait().state, State::kStopped);
}

TEST_F(ClientTest, AHandleNeverPassesToALaterJobOfItsName) {
  const Job first = client().fit(script("reused", ""));
  client().remove("reused");
  client().fit(script("reused", ""));
  EXPECT_THAT(error_of([&] { first.stop(); }), HasSubstr("has been deleted"));
}

TEST_F(ClientTest, ThreadsMayFitAtOnce) {
  JobSpec spec = script("any", "");
  spec.name.clear();
  spec.instances = 2;
  std::vector<std::future<Job>> fits(8);
  for (auto& fit : fits) fit = std::async(std::launch::async, [&] { return client().fit(spec); });
  for (auto& fit : fits) fit.get();

  EXPECT_THAT(client().list(),
              AllOf(testing::SizeIs(8),
                    testing::Each(testing::Field(&JobSummary::state, State::kCompleted))));
}

TEST_F(ClientTest, ValuesThatNoProcessCouldBeGivenAreRefused) {
  const auto refusal = [&](const nlohmann::json& value) {
    JobSpec spec = script("odd", "");
    spec.hyperparameters["x"] = value;
    return error_of([&] { client().submit(spec); });
  };
  EXPECT_EQ(refusal(std::string("a\0b", 3)), "hyperparameters 'x': text cannot hold a NUL");
  EXPECT_THAT(refusal("caf\xe9"), HasSubstr("not UTF-8"));
  EXPECT_THAT(refusal(NAN), HasSubstr("expected a finite number"));
  EXPECT_THAT(refusal(std::string(100'001, 'a')), HasSubstr("over 100,000 bytes"));
  EXPECT_EQ(refusal(std::string(99'000, 'a')), "no error");
  EXPECT_EQ(client().attach("odd").wait().state, State::kCompleted);
}

}  // namespace
}  // namespace fitmill::jobs

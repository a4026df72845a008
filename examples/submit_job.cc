// Submits a script without waiting, then attaches to it by name, as any other process could.
// Usage: example-submit-job SCRIPT DATA

#include <fmt/format.h>

#include "fitmill/jobs/client.h"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: example-submit-job SCRIPT DATA");
  using namespace fitmill::jobs;

  JobSpec spec{.entry = argv[1]};
  spec.inputs["training"].uri = argv[2];
  spec.hyperparameters = {{"epochs", 2}, {"learning-rate", 1e-5}};
  spec.metrics["loss"] = R"(loss=(\S+))";
  const std::string name = Client().submit(spec).name();

  const Job job = Client().attach(name);
  const JobStatus status = job.wait([](std::string_view text) { fmt::print("{}", text); });
  check_completed(name, status);
  for (const auto& [metric, value] : status.metrics) fmt::println("{}: {}", metric, value);
  fmt::println("model: {}", status.model_data);
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}

// Deploys a job's model, asks it for a prediction, and deletes the endpoint.
// Usage: example-deploy-job JOB JSON

#include <fmt/format.h>

#include "fitmill/jobs/endpoint.h"

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: example-deploy-job JOB JSON");
  using namespace fitmill::jobs;

  const Job job = Client().attach(argv[1]);
  job.wait();
  const Endpoint endpoint = Endpoint::deploy(job.name(), {.job = job.name()});
  const Prediction prediction = endpoint.predict(argv[2]);
  fmt::print("version {}: {}", prediction.version, prediction.body);
  endpoint.delete_endpoint();
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}

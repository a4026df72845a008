// `fitmill-agent NAME [PLACE]` runs a job, or one machine's part of it. The name is there for ps.

#include "fitmill/jobs/agent.h"

#include <cstdio>

#include "cli/guard.h"

namespace fitmill::cli {
namespace {

bool run(const std::vector<std::string>& arguments) {
  const std::string place = arguments.size() > 2 ? arguments[2] : "";
  if (place == "--pod") return jobs::run_pod();
  const auto input = nlohmann::json::parse(stdin);
  if (place == "--host") return jobs::run_host_agent(input.at("plan"), input.at("station"));
  if (place == "--slurm") return jobs::run_slurm_task(input, std::stol(arguments.at(3)));
  jobs::run_agent(input);
  return true;
}

}  // namespace
}  // namespace fitmill::cli

int main(int argc, char** argv) {
  return fitmill::cli::guard([&] { return fitmill::cli::run({argv, argv + argc}) ? 0 : 1; });
}

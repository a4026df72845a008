// `fitmill-agent NAME` runs the job whose plan is on its standard input. The name is there for ps.

#include "fitmill/jobs/agent.h"

#include <cstdio>

#include "cli/guard.h"

int main() {
  return fitmill::cli::guard([] {
    fitmill::jobs::run_agent(nlohmann::json::parse(stdin).get<fitmill::jobs::Plan>());
    return 0;
  });
}

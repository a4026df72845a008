// What srun starts.

#include "fitmill/base/text.h"
#include "fitmill/jobs/agent.h"
#include "jobs/agent/board.h"

namespace fitmill::jobs {

bool run_slurm_task(Plan plan, int64_t attempt) {
  Environment environment = own_environment();
  const auto number = [&](const char* name) {
    return parse<size_t>(environment[name]).value_or(0);
  };
  if (plan.spec.distribution == "mpi") {
    Environment seat = environment;
    std::erase_if(seat, [](const auto& variable) {
      const std::string& name = variable.first;
      return !name.starts_with("PMIX_") && name != "SLURM_PROCID" && name != "SLURM_LOCALID";
    });
    Board(plan, attempt).post(Board::kSeat, number("SLURM_PROCID"), seat);
  }
  // A node's first task is its agent, and starts the processes of all its seats.
  if (number("SLURM_LOCALID") > 0) return true;
  return run_host_agent(std::move(plan),
                        {.host = number("SLURM_NODEID"),
                         .attempt = attempt,
                         .restarts = static_cast<int64_t>(number("SLURM_RESTART_COUNT")),
                         .shares_files = true,
                         .cores = number("SLURM_CPUS_ON_NODE"),
                         .landmark = environment["SLURM_LAUNCH_NODE_IPADDR"]});
}

}  // namespace fitmill::jobs

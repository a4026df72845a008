#include "distribute/mpi_team.h"

#include "fitmill/base/error.h"
#include "fitmill/base/module.h"
#include "fitmill/base/process.h"
#include "fitmill/base/text.h"

namespace fitmill::distribute {

std::unique_ptr<Team> join_mpi(Patience patience) {
  Environment environment = own_environment();
  if (!environment.contains("PMIX_RANK")) {
    // Each task would take itself for the only one.
    if (parse<int>(environment["SLURM_STEP_NUM_TASKS"]).value_or(1) > 1)
      throw Error("srun has started these tasks without MPI").with_hint("give srun --mpi=pmix");
    if (environment.contains("PMI_RANK"))
      throw Error("these ranks were not started by Open MPI").with_hint("use Open MPI's mpirun");
    return nullptr;
  }
  // Or UCX takes 0.4 s to patch every library that is loaded.
  setenv("UCX_MEM_EVENTS", "no", /*replace=*/0);
  std::unique_ptr<Team> team =
      (*static_cast<const JoinMpi*>(load_module("fitmill-mpi.so")))(patience);
  if (team->size() > 1) return team;
  team->finish();
  return nullptr;
}

}  // namespace fitmill::distribute

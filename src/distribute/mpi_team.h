#pragma once

#include <memory>

#include "distribute/team.h"

namespace fitmill::distribute {

/// What the module fitmill-mpi gives.
using JoinMpi = std::unique_ptr<Team> (*)(Patience patience);

/// The ranks of MPI's world. Null unless mpirun or srun has started several.
std::unique_ptr<Team> join_mpi(Patience patience);

}  // namespace fitmill::distribute

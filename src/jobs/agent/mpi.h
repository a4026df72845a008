#pragma once

#include <string>
#include <vector>

#include "jobs/agent/supervisor.h"

namespace fitmill::jobs {

/// Open MPI's launcher: for the engine the one that it was built with, and else the one beside the
/// job's interpreter or on the PATH. Throws if there is none.
std::filesystem::path find_mpirun(const Plan& plan);

/// Without the program to run.
std::vector<std::string> mpirun_command(const Plan& plan, size_t ranks);

/// A run of mpirun that holds a seat for each rank.
///
/// What mpirun starts for a rank is a placeholder, which waits. The agent starts the real rank with
/// the placeholder's environment, through which it joins the MPI job. So each rank runs on its own
/// host, and is logged, blamed and given its grace like any other process.
class MpiSeats {
 public:
  struct Seat {
    pid_t placeholder = 0;
    Environment environment;
  };

  MpiSeats(const Plan& plan, size_t ranks, Supervisor& supervisor);

  /// The seats in order of rank, or none if mpirun failed or the job was interrupted.
  std::vector<Seat> take();

  /// Lets mpirun end and tidy up, once the ranks have.
  void release();

 private:
  size_t ranks_;
  Supervisor& supervisor_;
  Descriptor arrivals_;
  Descriptor hold_;
  Supervisor::Process* mpirun_ = nullptr;
};

}  // namespace fitmill::jobs

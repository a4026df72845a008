#include "jobs/agent/mpi.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "fitmill/base/cores.h"
#include "fitmill/base/file.h"
#include "fitmill/base/text.h"
#include "jobs/mpi_options.h"
#include "jobs/paths.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// Writes its process id to one FIFO, and waits until the other is closed.
constexpr const char* kPlaceholder = R"({ echo $$ >"$1"; read -r _; } <"$2"; exit 0)";

Descriptor open_fifo(const fs::path& path) {
  checked(mkfifo(path.c_str(), S_IRUSR | S_IWUSR), "create", path);
  return {path, O_RDWR | O_NONBLOCK};
}

// As variables, so that the user's own variables and options override them.
Environment defaults_for(size_t ranks) {
  return {{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
          {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
          // All ranks share this machine's memory, and probing for networks takes a second.
          {"OMPI_MCA_pml", "ob1"},
          {"OMPI_MCA_btl", "^openib,ofi,uct,usnic,tcp"},
          // No binding, as Open MPI 4 and 5 spell it.
          {"OMPI_MCA_hwloc_base_binding_policy", "none"},
          {"PRTE_MCA_hwloc_default_binding_policy", "none"},
          {"OMPI_MCA_mpi_yield_when_idle", ranks > available_cores() ? "1" : "0"}};
}

}  // namespace

fs::path find_mpirun(const Plan& plan) {
  // Its length must be found at run time, since conda rewrites it where the package is installed.
  const char* const volatile built_with = FITMILL_MPIRUN;
  if (plan.spec.runs_engine()) return static_cast<const char*>(built_with);
  const std::string folders = beside_python(plan.spec, given_variable(plan, "PATH").value_or(""));
  if (const auto program = find_program("mpirun", folders)) return *program;
  throw Error("there is no mpirun beside the interpreter or on the PATH")
      .with_hint("install Open MPI, as with `conda install -c conda-forge openmpi`");
}

std::vector<std::string> mpirun_command(const Plan& plan, size_t ranks) {
  std::vector<std::string> command{find_mpirun(plan), "--host", fmt::format("localhost:{}", ranks),
                                   "-n", std::to_string(ranks)};
  std::ranges::move(words_of(plan.spec.mpi_options), std::back_inserter(command));
  return command;
}

MpiSeats::MpiSeats(const Plan& plan, size_t ranks, Supervisor& supervisor)
    : ranks_(ranks), supervisor_(supervisor) {
  const fs::path folder = JobFolder(plan).scratch() / "mpi";
  make_folder(folder);
  arrivals_ = open_fifo(folder / "arrivals");
  hold_ = open_fifo(folder / "hold");
  Command command{mpirun_command(plan, ranks), inherited_environment(plan), folder};
  command.environment.merge(defaults_for(ranks));
  command.arguments.insert(command.arguments.end(), {"/bin/sh", "-c", kPlaceholder, "sh",
                                                     folder / "arrivals", folder / "hold"});
  mpirun_ = &supervisor.start("mpirun", Duty::kServer, true, std::move(command));
}

std::vector<MpiSeats::Seat> MpiSeats::take() {
  std::string lines;
  const auto all_arrived = [&] {
    std::array<char, 4096> block{};
    lines.append(block.data(),
                 std::max<ssize_t>(0, read(arrivals_.number(), block.data(), block.size())));
    if (mpirun_->exit) throw Error("mpirun ended without starting the ranks");
    return std::cmp_equal(std::ranges::count(lines, '\n'), ranks_);
  };
  if (!supervisor_.run_until(all_arrived, arrivals_.number())) return {};

  std::vector<Seat> seats(ranks_);
  for (const std::string& line : split(trim(lines), '\n')) {
    Seat seat{parse<pid_t>(line).value_or(0)};
    seat.environment = environment_of(seat.placeholder);
    const size_t rank = parse<size_t>(seat.environment["OMPI_COMM_WORLD_RANK"]).value_or(ranks_);
    if (rank >= ranks_)
      throw Error("this mpirun is not Open MPI's").with_hint("put Open MPI first on the PATH");
    seats[rank] = std::move(seat);
  }
  return seats;
}

void MpiSeats::release() {
  // All that it has left to say is that ranks which failed or were stopped did not finalize.
  mpirun_->lines.mute();
  hold_ = {};
  supervisor_.await(*mpirun_, 2);
}

}  // namespace fitmill::jobs

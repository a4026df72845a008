#include "jobs/job_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>

#include "fitmill/base/file.h"
#include "fitmill/base/json.h"

namespace fitmill::jobs {

namespace fs = std::filesystem;

// The lock is of the kind that belongs to an open file, so children inherit it, and that can be
// tested without being taken.
Descriptor attend(const fs::path& log) {
  Descriptor file(log, O_RDWR | O_CREAT | O_APPEND);
  struct flock lock{.l_type = F_RDLCK};
  checked(fcntl(file.number(), F_OFD_SETLK, &lock), "lock", log);
  return file;
}

bool is_attended(const fs::path& log) {
  const Descriptor file(open(log.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open() && errno == ENOENT) return false;
  struct flock lock{.l_type = F_WRLCK};
  checked(fcntl(checked(file.number(), "open", log), F_OFD_GETLK, &lock), "lock", log);
  return lock.l_type != F_UNLCK;
}

void JobFolder::write_status(const JobStatus& status) const {
  (is_final(status.state) ? write_file : write_quickly)(path_ / "status.json", json_text(status));
}

std::optional<JobStatus> JobFolder::read_status() const {
  const auto stored = nlohmann::json::parse(std::ifstream(path_ / "status.json"), nullptr, false);
  return stored.is_object() ? std::optional(stored.get<JobStatus>()) : std::nullopt;
}

void JobFolder::request_stop(double grace) const {
  write_quickly(path_ / "stop", fmt::format("{}", grace));
}

std::optional<double> JobFolder::requested_stop() const {
  double grace = 0;
  return std::ifstream(path_ / "stop") >> grace ? std::optional(grace) : std::nullopt;
}

void write_quickly(const fs::path& path, std::string_view bytes) {
  const fs::path draft = draft_path(path);
  File(draft, O_WRONLY | O_CREAT | O_EXCL).write_at(0, bytes);
  checked(rename(draft.c_str(), path.c_str()), "write", path);
}

void make_home(const fs::path& home) {
  // Logs and snapshots are their owner's business.
  make_folder(home.parent_path());
  mkdir(home.c_str(), S_IRWXU);
  make_folder(home);
}

}  // namespace fitmill::jobs

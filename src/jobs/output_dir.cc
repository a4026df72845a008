#include "jobs/output_dir.h"

#include <sys/stat.h>

#include <fstream>

#include "fitmill/base/file.h"
#include "fitmill/storage/uri.h"
#include "jobs/job_folder.h"
#include "jobs/tree.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRecordName = "fitmill-job.json";

}  // namespace

fs::path choose_output_dir(const JobSpec& spec, const fs::path& home) {
  if (!spec.output.empty() && !is_remote(spec.output)) {
    fs::path folder = fs::path(spec.output) / spec.name;
    if (!fs::exists(folder)) return folder;
    throw Error(Location{folder}, "the job's outputs would go here, but this exists already")
        .with_hint("choose another name or output, or move this away");
  }
  // A job that was deleted may have left its outputs. No name has a dot.
  fs::path folder = home / "outputs" / spec.name;
  for (int count = 2; fs::exists(folder); ++count) folder.replace_extension(std::to_string(count));
  return folder;
}

void claim_output_dir(const JobRecord& job) {
  make_folder(job.output_dir.parent_path());
  checked(mkdir(job.output_dir.c_str(), 0777), "make this folder", job.output_dir);
  write_quickly(job.output_dir / kRecordName, nlohmann::json(job).dump(2));
}

void purge_output_dir(const JobRecord& job) {
  const auto owner =
      nlohmann::json::parse(std::ifstream(job.output_dir / kRecordName), nullptr, false);
  if (owner.is_object() && owner.value("id", "") == job.id) remove_tree(job.output_dir);
}

bool is_output_dir(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / kRecordName, ignored);
}

}  // namespace fitmill::jobs

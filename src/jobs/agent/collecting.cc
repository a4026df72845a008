#include "jobs/agent/collecting.h"

#include <set>

#include "fitmill/base/archive_writer.h"
#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "jobs/agent/hosts.h"
#include "jobs/job_folder.h"
#include "jobs/tree.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

Tree merge_hosts(const Plan& plan, const char* part) {
  Tree merged;
  std::set<std::string> names;
  for (const Host& host : hosts_of(plan)) {
    if (!fs::is_directory(host.root / part)) continue;

    Tree own;
    own.add(host.root / part, "");
    if (!own.unreadable.empty() && !fs::is_symlink(own.unreadable[0]))
      throw Error(Location{own.unreadable[0]}, "cannot list the folder");
    for (const std::string& folder : own.folders) {
      if (names.insert(folder).second) merged.folders.push_back(folder);
    }
    std::vector<std::string> shadowed;
    for (const Tree::File& file : own.files)
      names.insert(file.name).second ? merged.files.push_back(file) : shadowed.push_back(file.name);
    if (!shadowed.empty())
      log::warn("an earlier host also wrote {}, so {}'s stay in {}", quote_some(shadowed),
                host.name, (host.root / part).string());
  }
  return merged;
}

std::string pack(const Plan& plan, const Tree& tree, const char* name) {
  if (tree.files.empty()) return "";
  const fs::path path = plan.output_dir / "output" / name;
  make_folder(path.parent_path());
  ArchiveWriter writer(path);
  for (const std::string& folder : tree.folders) writer.add_folder(folder);
  for (const Tree::File& file : tree.files) writer.add_file(file.name, file.source);
  writer.commit();
  return path;
}

// Where a model is if the hosts have none, or nothing.
fs::path other_model(const Plan& plan, Outcome outcome) {
  if (plan.kind != EntryKind::kEngine) return plan.output_dir / "model";
  // A run that was stopped at once leaves the model of an earlier one.
  const fs::path manifest = plan.checkpoint_dir / "best/manifest.json";
  const bool is_ours =
      outcome == Outcome::kSucceeded ||
      (fs::exists(manifest) && File(manifest).modified_ns() / 1e9 >= plan.submitted);
  return is_ours ? manifest.parent_path() : "";
}

// A model is too large to keep twice. Only the job's own files go, never what a link leads to.
void remove_packed(const Plan& plan, const Tree& model) {
  const fs::path hosts = JobFolder(plan).hosts();
  for (const Tree::File& file : model.files) {
    const fs::path inner = fs::path(file.source).lexically_relative(hosts);
    const bool is_own =
        *inner.begin() != ".." && fs::weakly_canonical(file.source) == fs::canonical(hosts) / inner;
    if (std::error_code ignored; is_own && !file.name.contains("tfevents"))
      fs::remove(file.source, ignored);
  }
}

}  // namespace

void collect(const Plan& plan, Outcome outcome, JobStatus& status) {
  const std::string hosts = JobFolder(plan).hosts();
  try {
    status.output_data = pack(plan, merge_hosts(plan, "output/data"), "output.tar.gz");
  } catch (const std::exception& error) {
    status.unpacked = hosts;
    log::warn("the output data stays in {}, as it cannot be packed: {}", hosts, error.what());
  }
  if (outcome == Outcome::kFailed) return;
  try {
    Tree model = merge_hosts(plan, "model");
    if (const fs::path other = other_model(plan, outcome);
        model.files.empty() && fs::is_directory(other))
      model.add(other, "");
    status.model_data = pack(plan, model, "model.tar.gz");
    remove_packed(plan, model);
  } catch (const std::exception& error) {
    status.unpacked = hosts;
    throw Error("the model stays in {}, as it cannot be packed: {}", hosts, error.what());
  }
}

void clear_away(const Plan& plan) {
  remove_tree(JobFolder(plan).scratch());
  for (const std::string& host : host_names(plan.spec)) {
    remove_tree(JobFolder(plan).hosts() / host / "input");
    rmdir((plan.output_dir / "tensorboard" / host).c_str());
  }
  for (const char* const folder : {"tensorboard", "checkpoints", "model"})
    rmdir((plan.output_dir / folder).c_str());
}

}  // namespace fitmill::jobs

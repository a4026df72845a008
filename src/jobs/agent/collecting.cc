#include "jobs/agent/collecting.h"

#include <set>

#include "fitmill/base/archive_writer.h"
#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "jobs/agent/contract.h"
#include "jobs/job_folder.h"
#include "jobs/paths.h"
#include "jobs/tree.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// Out here there is no /opt/ml, so links that the script made to it must lead to its host's folder.
void repoint_links(const fs::path& folder, Host host) {
  host.visible_root = host.root;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_symlink()) continue;
    const std::string target = fs::read_symlink(entry);
    if (const std::string real = as_visible(host, target); real != target) {
      fs::remove(entry);
      fs::create_symlink(real, entry);
    }
    if (std::error_code error; !fs::exists(entry.path(), error))
      log::warn("{} is a link to {}, which is gone", quote(entry.path().filename().string()),
                quote(target));
  }
}

Tree merge_hosts(const Plan& plan, const char* part) {
  Tree merged;
  std::set<std::string> names;
  for (const Host& host : hosts_of(plan)) {
    if (!fs::is_directory(host.root / part)) continue;
    repoint_links(host.root / part, host);
    Tree own;
    own.add(host.root / part, "");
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

}  // namespace

std::string collect_model(const Plan& plan) {
  Tree model = merge_hosts(plan, "model");
  const bool is_hosts = !model.files.empty();
  const fs::path elsewhere =
      plan.kind == EntryKind::kEngine ? plan.checkpoint_dir / "best" : plan.output_dir / "model";
  if (!is_hosts && fs::is_directory(elsewhere)) model.add(elsewhere, "");
  std::string archive = pack(plan, model, "model.tar.gz");

  // A model is too large to keep twice. Only the job's own files go, never what a link leads to.
  const fs::path hosts = JobFolder(plan).hosts();
  for (const Tree::File& file : model.files) {
    const bool is_own =
        is_hosts && fs::weakly_canonical(file.source) ==
                        fs::canonical(hosts) / fs::path(file.source).lexically_relative(hosts);
    if (std::error_code ignored; is_own && file.name.find("tfevents") == std::string::npos)
      fs::remove(file.source, ignored);
  }
  return archive;
}

std::string collect_output_data(const Plan& plan) {
  return pack(plan, merge_hosts(plan, "output/data"), "output.tar.gz");
}

void clear_away(const Plan& plan) {
  remove_tree(JobFolder(plan).scratch());
  for (const std::string& host : host_names(plan.spec)) {
    remove_tree(JobFolder(plan).hosts() / host / "input");
    rmdir((plan.output_dir / "tensorboard" / host).c_str());
  }
  for (const char* const folder : {"tensorboard", "checkpoints"})
    rmdir((plan.output_dir / folder).c_str());
}

}  // namespace fitmill::jobs

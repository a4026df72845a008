#include "jobs/snapshot.h"

#include <fnmatch.h>

#include <algorithm>

#include "fitmill/base/text.h"
#include "jobs/job_folder.h"
#include "jobs/limits.h"
#include "jobs/output_dir.h"
#include "jobs/paths.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// Says what to leave out, and refuses a snapshot as soon as it is too large.
class Sieve {
 public:
  explicit Sieve(const Plan& plan) : plan_(plan) {
    set_aside(JobFolder(plan).home());
    set_aside(plan.checkpoint_dir);
    set_aside(plan.model_dir);
    for (const auto& [name, channel] : plan.spec.inputs) set_aside(channel.uri);
  }

  bool skips(const fs::directory_entry& entry, const fs::path& top) {
    const fs::path& path = entry.path();
    const auto matches = [&](std::string pattern) {
      if (pattern.ends_with('/')) pattern.pop_back();
      for (const std::string_view start : {"**/", "./", "/"}) {
        if (pattern.starts_with(start)) pattern.erase(0, start.size());
      }
      return fnmatch(pattern.c_str(), path.filename().c_str(), 0) == 0 ||
             fnmatch(pattern.c_str(), path.lexically_relative(top).c_str(), 0) == 0;
    };
    if (set_aside_.contains(path) || std::ranges::any_of(plan_.spec.exclude, matches)) return true;
    std::error_code ignored;
    if (entry.is_directory(ignored)) {
      return path.filename() == ".git" || path.filename() == "__pycache__" || is_output_dir(path) ||
             fs::exists(path / "pyvenv.cfg", ignored) || fs::exists(path / "conda-meta", ignored);
    }
    if (entry.is_regular_file(ignored)) bytes_ += entry.file_size();
    if (bytes_ > kLargestSnapshot || ++files_ > kMostSnapshotFiles) {
      throw Error(Location{path}, "with this file, the code to snapshot is over {} GiB or {} files",
                  kLargestSnapshot >> 30, with_commas(kMostSnapshotFiles))
          .with_hint("give data as an --input, or leave files out with --exclude");
    }
    return false;
  }

 private:
  // Data and results are no part of the code, even where they lie among it.
  void set_aside(const fs::path& path) {
    if (path.empty() || plan_.spec.source_dir.empty() || fs::exists(path / "__init__.py")) return;
    const fs::path inner = path_within(path, plan_.spec.source_dir);
    if (!inner.empty()) set_aside_.insert(plan_.spec.source_dir / inner);
  }

  const Plan& plan_;
  std::set<fs::path> set_aside_;
  uint64_t bytes_ = 0;
  size_t files_ = 0;
};

bool has(const Tree& tree, const std::string& name) {
  return std::ranges::contains(tree.folders, name) ||
         std::ranges::contains(tree.files, name, &Tree::File::name);
}

}  // namespace

Tree list_snapshot(const Plan& plan) {
  const JobSpec& spec = plan.spec;
  Tree tree;
  if (spec.runs_engine()) return tree;
  Sieve sieve(plan);
  const auto add = [&](const fs::path& source, const std::string& name) {
    if (!name.empty() && has(tree, name))
      throw Error(Location{source}, "the snapshot already has a file or folder named {}",
                  quote(name));
    tree.add(source, name, [&](const auto& entry) { return sieve.skips(entry, source); });
  };
  const bool is_own_file = plan.kind != EntryKind::kModule && fs::path(plan.entry).is_relative();
  if (!spec.source_dir.empty()) {
    add(spec.source_dir, "");
  } else if (is_own_file) {
    add(spec.entry, plan.entry);
  }
  for (const fs::path dependency : spec.dependencies) add(dependency, dependency.filename());

  for (const std::string& needed : {is_own_file ? plan.entry : "", spec.requirements}) {
    if (!needed.empty() && needed != kNone && !has(tree, needed))
      throw Error("{} would be left out of the snapshot", quote(needed))
          .with_hint("it must not be excluded, or inside an input or a virtual environment");
  }
  return tree;
}

void take_snapshot(const Plan& plan) {
  const fs::path folder = JobFolder(plan).snapshot();
  list_snapshot(plan).populate(folder, clone_file);
  if (plan.kind == EntryKind::kProgram && fs::path(plan.entry).is_relative())
    fs::permissions(folder / plan.entry, fs::perms::owner_exec, fs::perm_options::add);
}

}  // namespace fitmill::jobs

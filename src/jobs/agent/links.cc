#include "jobs/agent/links.h"

#include "fitmill/base/file.h"
#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "jobs/paths.h"
#include "jobs/tree.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> links_in(const fs::path& root) {
  std::vector<fs::path> links;
  for (const char* const part : {"model", "output/data"}) {
    if (!fs::is_directory(root / part)) continue;
    for (const auto& entry : fs::recursive_directory_iterator(
             root / part, fs::directory_options::skip_permission_denied)) {
      if (entry.is_symlink()) links.push_back(entry);
    }
  }
  return links;
}

}  // namespace

bool has_links_in_outputs(const Host& host) { return !links_in(host.root).empty(); }

void settle_links(const Plan& plan, const Host& host) {
  // Checkpoints are large, and can be reached from outside. Whatever else is in /opt/ml may be on a
  // mount that is about to go.
  const auto place = [&](const fs::path& source, const fs::path& target) {
    const fs::path real = fs::canonical(source);
    if (const fs::path inner = path_within(real, host.visible_root / "checkpoints"); !inner.empty())
      return fs::create_symlink(plan.checkpoint_dir / inner, target);
    clone_file(real, target);
  };
  for (const fs::path& link : links_in(host.visible_root)) {
    Tree tree;
    const fs::path draft = draft_path(link);
    if (std::error_code error; fs::is_directory(link, error)) {
      // A link to a folder above it would never end.
      if (!path_within(link, fs::canonical(link)).empty()) continue;
      tree.add(link, "");
      tree.populate(draft, place);
    } else if (fs::is_regular_file(link, error)) {
      place(link, draft);
    } else {
      tree.unreadable.push_back(link);
    }
    if (!tree.unreadable.empty())
      log::warn("{} cannot be read, and will not be packed", quote_some(tree.unreadable));
    if (!fs::exists(draft)) continue;
    fs::remove(link);
    fs::rename(draft, link);
  }
}

}  // namespace fitmill::jobs

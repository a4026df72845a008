#include "jobs/agent/staging.h"

#include <fcntl.h>

#include "fitmill/base/file.h"
#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "fitmill/storage/uri.h"
#include "jobs/agent/contract.h"
#include "jobs/agent/remote.h"
#include "jobs/agent/sandbox.h"
#include "jobs/engine_job.h"
#include "jobs/job_folder.h"
#include "jobs/output_dir.h"
#include "jobs/tree.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

// Up to this, a copy is about as quick as a mount, and behaves just like SageMaker's.
constexpr uint64_t kLargestCopied = uint64_t{8} << 20;
constexpr size_t kMostCopied = 64;

// Puts a host's channels in place. A script may do what it likes with them, and the originals stay
// as they are.
class ChannelStager {
 public:
  ChannelStager(const Plan& plan, const Host& host, fs::path scratch)
      : plan_(plan), host_(host), scratch_(std::move(scratch)) {}

  void stage(const std::string& name, const Channel& channel) {
    const fs::path target = host_.root / "input/data" / name;
    if (is_remote(channel.uri)) return fetch_channel(plan_, host_, channel, target);
    const Tree tree = share_of(channel);
    if (tree.files.empty()) log::warn("{} gets no file of the input {}", host_.name, quote(name));
    if (tree.files.size() > kMostCopied || tree.bytes() > kLargestCopied) {
      if (plan_.isolated &&
          share_without_copy(tree, channel.uri, scratch_ / "channels" / name, target))
        return;
      log::info("Copying {} bytes of the input {} for {}, as no mount can guard the originals here",
                with_commas(tree.bytes()), quote(name), host_.name);
    }
    tree.populate(target, clone_file);
  }

 private:
  [[nodiscard]] Tree share_of(const Channel& channel) const {
    const fs::path source = channel.uri;
    const fs::path home = JobFolder(plan_).home();
    Tree tree;
    tree.add(source, fs::is_directory(source) ? "" : source.filename(), [&](const auto& entry) {
      std::error_code ignored;
      return entry.is_directory(ignored) && (fs::equivalent(entry, home, ignored) ||
                                             fs::equivalent(entry, plan_.output_dir, ignored));
    });
    for (const fs::path path : tree.unreadable) {
      if (!path.filename().string().starts_with('.') && path.filename() != "lost+found")
        throw Error(Location{path}, "this part of an input cannot be read");
    }
    if (!channel.sharded || plan_.spec.instances == 1) return tree;
    std::vector<Tree::File> share;
    for (size_t i = host_.index; i < tree.files.size(); i += plan_.spec.instances)
      share.push_back(tree.files[i]);
    return {tree.folders, std::move(share), false};
  }

  bool share_without_copy(const Tree& tree, const fs::path& source, const fs::path& scratch,
                          const fs::path& target) {
    // Folders that are in the upper layer too are the user's own, whoever owns the originals.
    for (const std::string& folder : tree.folders) make_folder(scratch / "whole/upper" / folder);
    // A link in the folder would lead out of an overlay, to a file that could then be written.
    if (tree.is_plain && mount_overlay(source, scratch / "whole", target)) return true;

    // So a part of a folder, or one with links, is first made anew of hard links.
    bool is_linked = true;
    tree.populate(scratch / "links", [&](const fs::path& file, const fs::path& name) {
      is_linked = is_linked &&
                  linkat(AT_FDCWD, file.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    });
    if (is_linked && mount_overlay(scratch / "links", scratch / "part", target)) return true;

    // Those cannot cross file systems. Symbolic links can, and these lead to a read-only view.
    const fs::path view = scratch_ / "originals";
    has_view_ = has_view_ || mount_read_only_view(view);
    if (!has_view_) return false;
    tree.populate(target, [&](const fs::path& file, const fs::path& name) {
      fs::create_symlink(view / fs::canonical(file).relative_path(), name);
    });
    return true;
  }

  const Plan& plan_;
  const Host& host_;
  fs::path scratch_;
  bool has_view_ = false;
};

void share(const Plan& plan, const fs::path& folder, const fs::path& target) {
  make_folder(folder);
  if (!plan.isolated) return fs::create_directory_symlink(folder, target);
  // Unlike a link, a mount is a folder to find and to shutil.rmtree.
  make_folder(target);
  mount_bind(folder, target);
}

}  // namespace

void stage_host(const Plan& plan, const Host& host, int64_t attempt,
                std::span<const std::string> addresses) {
  const fs::path& root = host.root;
  make_folder(root / "input/config");
  if (plan.kind == EntryKind::kEngine)
    return write_quickly(root / kEngineConfig, engine_config(plan, attempt));

  for (const char* const folder : {"input/data", "model", "output/data", "output/intermediate"})
    make_folder(root / folder);
  for (const auto& [name, contents] : Contract(plan, host).config_files)
    write_quickly(root / "input/config" / name, contents.dump());
  // These outlast the attempt.
  share(plan, plan.output_dir / "tensorboard" / host.name, root / "output/tensorboard");
  share(plan, plan.checkpoint_dir, root / "checkpoints");

  const JobFolder folder(plan);
  Tree code;
  code.add(folder.snapshot(), "");
  code.populate(root / "code", clone_file);

  const fs::path scratch = folder.scratch() / host.name;
  make_folder(scratch);
  ChannelStager stager(plan, host, scratch);
  for (const auto& [name, channel] : plan.spec.inputs) stager.stage(name, channel);
  if (!plan.isolated) return;
  name_host(host.name, host_names(plan.spec), addresses, scratch);
  mount_contract_root(root);
}

}  // namespace fitmill::jobs

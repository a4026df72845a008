#include "jobs/agent/sandbox.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include <array>
#include <fstream>

#include "fitmill/base/file.h"
#include "fitmill/base/process.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

bool put(const char* path, std::string_view text) {
  const Descriptor file(open(path, O_WRONLY));
  return write_all(file.number(), text);
}

}  // namespace

// Namespaces need a process to be made in, but last for as long as a descriptor refers to them.
std::optional<Sandbox> Sandbox::create() {
  // Users stay themselves, so they own what their scripts write.
  const std::string user = fmt::format("{0} {0} 1", geteuid());
  const std::string group = fmt::format("{0} {0} 1", getegid());
  Pipe ready;
  Pipe release;
  const pid_t maker =
      spawn({.input = release.reader.number(), .output = ready.writer.number()}, [&] {
        constexpr int kSpaces = CLONE_NEWNS | CLONE_NEWUTS;
        const bool is_privileged = unshare(kSpaces) == 0;
        if (!is_privileged &&
            (unshare(CLONE_NEWUSER | kSpaces) != 0 || !put("/proc/self/setgroups", "deny") ||
             !put("/proc/self/uid_map", user) || !put("/proc/self/gid_map", group)))
          return;
        // The machine's mounts come in, such as an automounter's, and none goes out.
        if (mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
            access("/opt", R_OK | X_OK) != 0)
          return;
        write_all(STDOUT_FILENO, is_privileged ? "p" : "u");
        for (char ignored = 0; read(STDIN_FILENO, &ignored, 1) > 0;) {
        }
      });
  ready.writer = {};

  std::optional<Sandbox> sandbox;
  if (char kind = 0; TEMP_FAILURE_RETRY(read(ready.reader.number(), &kind, 1)) == 1) {
    auto& spaces = sandbox.emplace().namespaces_;
    const fs::path folder = fmt::format("/proc/{}/ns", maker);
    if (kind == 'u') spaces.emplace_back(folder / "user", O_RDONLY);
    for (const char* const name : {"mnt", "uts"}) spaces.emplace_back(folder / name, O_RDONLY);
  }
  release.writer = {};
  wait_for(maker);
  return sandbox;
}

std::vector<int> Sandbox::namespaces() const {
  std::vector<int> numbers;
  numbers.reserve(namespaces_.size());
  for (const Descriptor& space : namespaces_) numbers.push_back(space.number());
  return numbers;
}

void mount_bind(const fs::path& source, const fs::path& target) {
  checked(mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr), "mount",
          target);
}

// No folder can be made in the real /opt, so a new one covers it, with all that it holds.
void mount_contract_root(const fs::path& root) {
  const fs::path target = kContractRoot;
  const fs::path parent = target.parent_path();
  const Descriptor covered(parent, O_PATH);
  checked(mount("tmpfs", parent.c_str(), "tmpfs", 0, "mode=755"), "mount", parent);
  for (const auto& entry : fs::directory_iterator(covered.path())) {
    const fs::path shown = parent / entry.path().filename();
    if (shown == target) continue;
    if (entry.is_symlink()) {
      fs::copy_symlink(entry, shown);
      continue;
    }
    entry.is_directory() ? make_folder(shown) : write_quickly(shown, "");
    mount_bind(entry, shown);
  }
  make_folder(target);
  mount_bind(root, target);
}

void name_host(const std::string& name, const std::vector<std::string>& all,
               std::span<const std::string> addresses, const fs::path& scratch) {
  checked(sethostname(name.data(), name.size()), "set the host name", name);
  const fs::path table = "/etc/hosts";
  if (!fs::exists(table)) return;
  std::string lines;
  for (size_t i = 0; i < all.size(); ++i)
    lines += fmt::format(
        "{} {}\n", addresses.empty() ? fmt::format("127.0.1.{}", i + 1) : addresses[i], all[i]);
  // PyTorch looks up the name of this address, and would otherwise wait for DNS.
  lines += File(table).read_all(UINT32_MAX) + "\n::ffff:127.0.0.1 mapped-localhost\n";
  write_quickly(scratch / "hosts", lines);
  mount_bind(scratch / "hosts", table);
}

bool mount_overlay(const fs::path& lower, const fs::path& scratch, const fs::path& target) {
  for (const fs::path& folder : {scratch / "upper", scratch / "work", target}) make_folder(folder);
  // By descriptor, since commas and colons in a path would be read as syntax.
  const std::array layers{Descriptor(lower, O_PATH), Descriptor(scratch / "upper", O_PATH),
                          Descriptor(scratch / "work", O_PATH)};
  // Unless it is volatile, unmounting waits for all of the disk's pending writes.
  const std::string options =
      fmt::format("lowerdir={},upperdir={},workdir={},userxattr,volatile", layers[0].path().c_str(),
                  layers[1].path().c_str(), layers[2].path().c_str());
  if (mount("overlay", target.c_str(), "overlay", 0, options.c_str()) != 0) return false;
  // It falls back to read-only where the scratch folder's file system does not suit it.
  if (access(target.c_str(), W_OK) == 0) return true;
  checked(umount2(target.c_str(), MNT_DETACH), "unmount", target);
  return false;
}

bool mount_read_only_view(const fs::path& target) {
  make_folder(target);
  if (mount("/", target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0) return false;
  // mount_setattr(2), which the C library that we build against does not wrap. Its argument is what
  // to set, what to clear, the propagation and a user namespace.
  constexpr int kRecursive = 0x8000;
  const std::array<uint64_t, 4> read_only{MS_RDONLY, 0, MS_PRIVATE, 0};
  if (syscall(SYS_mount_setattr, AT_FDCWD, target.c_str(), kRecursive, read_only.data(),
              sizeof(read_only)) == 0)
    return true;
  checked(umount2(target.c_str(), MNT_DETACH), "unmount", target);
  return false;
}

}  // namespace fitmill::jobs

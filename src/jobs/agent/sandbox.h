#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "fitmill/base/descriptor.h"
#include "jobs/paths.h"

namespace fitmill::jobs {

/// A mount table and a host name of one host's own. This is no security boundary: a script sees
/// the machine's files and network, with its user's rights.
class Sandbox {
 public:
  /// Nothing if the system forbids it.
  static std::optional<Sandbox> create();

  /// For `Command::namespaces`.
  [[nodiscard]] std::vector<int> namespaces() const;

 private:
  std::vector<Descriptor> namespaces_;
};

// The rest is for a child that has joined a sandbox, and has not yet run a program.

void mount_bind(const std::filesystem::path& source, const std::filesystem::path& target);

/// Shows `root` at /opt/ml, beside the rest of /opt.
void mount_contract_root(const std::filesystem::path& root);

/// Takes one of the names, and makes all of them resolve: to `addresses`, or if there are none,
/// each to a loopback address of its own.
void name_host(const std::string& name, const std::vector<std::string>& all,
               std::span<const std::string> addresses, const std::filesystem::path& scratch);

/// Shows `lower` at `target`, where changes go to `scratch`/upper instead. Tells whether it could.
bool mount_overlay(const std::filesystem::path& lower, const std::filesystem::path& scratch,
                   const std::filesystem::path& target);

/// Shows all of the machine's files at `target`, read-only. Tells whether it could.
bool mount_read_only_view(const std::filesystem::path& target);

}  // namespace fitmill::jobs

#pragma once

#include <filesystem>

// Copying or deleting a large file in one call keeps a core in the kernel for milliseconds,
// whatever the caller's priority, and a server's requests wait for that. These work in pieces, and
// pause.
namespace fitmill::jobs {

/// As `clone_file` does.
void copy_gently(const std::filesystem::path& source, const std::filesystem::path& target);

/// As `remove_tree` does. None of the files may be in use.
void remove_gently(const std::filesystem::path& folder);

}  // namespace fitmill::jobs

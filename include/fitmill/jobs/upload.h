#pragma once

#include <filesystem>
#include <string>

namespace fitmill::jobs {

/// Copies a file, or all that is below a folder, into a local or remote folder, replacing files of
/// the same names. Returns the URI of the file's copy, or of that folder.
std::string upload_data(const std::filesystem::path& source, const std::string& folder);

}  // namespace fitmill::jobs

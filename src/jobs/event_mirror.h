#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace fitmill::jobs {

/// Gathers TensorBoard's event files from several folders into one, where each file only ever
/// grows, by whole records.
class EventMirror {
 public:
  explicit EventMirror(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Copies what is new below `source` to the subfolder `name`.
  void update(const std::string& name, const std::filesystem::path& source);

 private:
  void update_file(const std::filesystem::path& source, const std::filesystem::path& target);

  std::filesystem::path folder_;
  /// How much of each file has been copied.
  std::map<std::filesystem::path, uint64_t> copied_;
};

}  // namespace fitmill::jobs

#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "fitmill/base/memory.h"

namespace fitmill {

inline constexpr int kFormatVersion = 1;
inline constexpr const char* kManifestName = "manifest.json";
inline constexpr uint64_t kLargestManifest = uint64_t{256} << 20;

/// The two files of a bundle.
struct BundleFiles {
  std::string manifest_text;
  nlohmann::json manifest;
  Mapping weights;

  /// Parses the manifest, and throws unless this release can read the bundle.
  void set_manifest(std::string text);

  [[nodiscard]] std::string weights_name() const;
  void check_weights_against_name() const;
};

/// Opens a model dir's best model, a bundle folder or an archive.
BundleFiles open_bundle(const std::filesystem::path& model);

/// A bundle as a tar.gz file. The same bundle always gives the same bytes.
BundleFiles read_archive(const std::filesystem::path& path);
void write_archive(const std::filesystem::path& path, const BundleFiles& files);

}  // namespace fitmill

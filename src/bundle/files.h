#pragma once
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "fitmill/base/memory.h"
#include "fitmill/bundle/bundle.h"

namespace fitmill {

struct Graph;

inline constexpr int kFormatVersion = 3;
inline constexpr const char* kWeightsStem = "weights";
inline constexpr const char* kGraphName = "graph.onnx";
/// That of protobuf.
inline constexpr uint64_t kLargestGraph = uint64_t{2} << 30;
inline constexpr uint64_t kLargestManifest = uint64_t{256} << 20;

/// The files of a bundle.
struct BundleFiles {
  std::string manifest_text;
  nlohmann::json manifest;
  Mapping weights;
  /// Empty unless the manifest names a Graph.
  std::string graph;

  /// Parses the manifest and brings it to the present format. Throws if it is of a later one.
  void set_manifest(std::string text);

  [[nodiscard]] RunRecord run() const;
  [[nodiscard]] std::string weights_name() const;
  void check_weights_against_name(const std::function<void()>& between_pieces = {}) const;
  void check_graph() const;
};

std::string manifest_text_of(const nlohmann::json& manifest);

Error later_format(const nlohmann::json& format, int latest);

/// Runs `load`, and says which model any error is about.
void loading(const std::filesystem::path& model, const std::function<void()>& load);

/// Writes the two files, and returns the name of the weights. It removes nothing.
std::string write_bundle(const std::filesystem::path& folder, const Snapshot& model);

/// The folder itself if it is a bundle, or else its best model, if it has one.
std::optional<std::filesystem::path> find_bundle(const std::filesystem::path& folder);

/// Opens a model dir's best model, a bundle folder or an archive, which may be remote.
BundleFiles open_bundle(const std::filesystem::path& uri);

/// A bundle as a tar.gz file. The same bundle always gives the same bytes. A `graph` that is not
/// empty replaces its own.
BundleFiles read_archive(const std::filesystem::path& path);
void write_archive(const std::filesystem::path& path, const BundleFiles& files, const Graph& graph);

}  // namespace fitmill

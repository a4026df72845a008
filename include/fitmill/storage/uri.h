#pragma once

#include <string>
#include <string_view>

// A URI is a local path, with or without `file://`, or is `s3://BUCKET/KEY` or `gs://BUCKET/KEY`.
// A key stands as it is, with no percent escapes.
namespace fitmill {

/// Whether it has a scheme, known or not, other than `file`.
inline bool is_remote(std::string_view uri) {
  const size_t end = uri.find("://");
  return end != std::string_view::npos && end + 1 == uri.find('/') && !uri.starts_with("file://");
}

/// Such as `s3://name`. Throws unless `uri` is remote in a way that Fitmill knows.
std::string bucket_of(const std::string& uri);

/// Without any `file://`.
inline std::string plain_path(std::string_view uri) {
  if (uri.starts_with("file://")) uri.remove_prefix(uri.find("//") + 2);
  return std::string(uri);
}

/// The URI of `name` in a folder.
inline std::string below(std::string_view folder, std::string_view name) {
  while (folder.ends_with('/')) folder.remove_suffix(1);
  return std::string(folder).append("/").append(name);
}

}  // namespace fitmill

#pragma once

#include <filesystem>

#include "fitmill/storage/contents.h"

namespace fitmill {

/// One bucket. Every method takes a whole URI. Thread-safe.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  [[nodiscard]] virtual std::optional<FileInfo> find(const std::string& uri) const = 0;

  /// All the objects below a folder, in any order.
  [[nodiscard]] virtual std::vector<FileInfo> list(const std::string& folder) const = 0;

  [[nodiscard]] virtual std::shared_ptr<const Contents> open(const FileInfo& object) const = 0;

  /// The object appears whole, or stays as it was.
  virtual void write(const std::string& uri, const Contents& contents) const = 0;

  /// Harmless if there is no such object.
  virtual void remove(const std::string& uri) const = 0;
};

/// What the module `fitmill-stores.so` offers. `bucket` is such as `s3://name`.
struct StoresModule {
  std::unique_ptr<ObjectStore> (*connect)(const std::string& bucket);
};

/// Throws if the scheme is not known.
const ObjectStore& store_of(const std::string& uri);

/// All the objects below a folder, in the order in which a disk's would be listed.
std::vector<FileInfo> list_objects(const std::string& folder);

/// How many requests are in flight at once, and how much one of them fetches.
inline constexpr size_t kRequestsAtOnce = 12;
inline constexpr uint64_t kRequestBytes = uint64_t{8} << 20;

}  // namespace fitmill

#include "storage/object_store.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "fitmill/base/module.h"
#include "fitmill/base/text.h"
#include "fitmill/storage/uri.h"

namespace fitmill {

std::string bucket_of(const std::string& uri) {
  const size_t start = uri.find("://") + 3;
  std::string bucket = uri.substr(0, uri.find('/', start));
  if (!uri.starts_with("s3://") && !uri.starts_with("gs://")) {
    const std::string scheme = uri.substr(0, start);
    const bool may_hold_secret = uri.find_first_of("@?") != std::string::npos;
    throw Error(Location{may_hold_secret ? scheme + "..." : uri},
                "{} is not a scheme that Fitmill knows", quote(scheme))
        .with_hint("use a local path, s3:// or gs://");
  }
  // Such a URI is not repeated, as it may hold a secret.
  if (bucket.size() == start || bucket.find_first_of("@:?*[", start) != std::string::npos) {
    throw Error("expected the name of a bucket after {}", uri.substr(0, start))
        .with_hint("credentials and endpoints come from the environment, not the URI");
  }
  return bucket;
}

const ObjectStore& store_of(const std::string& uri) {
  const std::string bucket = bucket_of(uri);
  static std::mutex mutex;
  // Never destroyed: at exit, the clients' libraries shut down in an order of their own.
  static auto& stores = *new std::map<std::string, std::unique_ptr<ObjectStore>>;
  const std::scoped_lock lock(mutex);
  auto& store = stores[bucket];
  if (!store)
    store = static_cast<const StoresModule*>(load_module("fitmill-stores.so"))->connect(bucket);
  return *store;
}

std::vector<FileInfo> list_objects(const std::string& folder) {
  std::vector<FileInfo> objects = store_of(folder).list(folder);
  // A folder's files come before a name that merely starts with the folder's.
  const auto rank = [](unsigned char c) { return c == '/' ? 0 : c; };
  std::ranges::sort(objects, [&](const FileInfo& a, const FileInfo& b) {
    return std::ranges::lexicographical_compare(a.path, b.path, {}, rank, rank);
  });
  return objects;
}

}  // namespace fitmill

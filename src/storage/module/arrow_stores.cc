// The module `fitmill-stores.so`: S3 and Google Cloud Storage, through Arrow's file systems.

#include <arrow/filesystem/gcsfs.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <cstdlib>

#include "fitmill/base/module.h"
#include "fitmill/base/text.h"
#include "storage/object_store.h"

namespace fitmill {
namespace {

namespace afs = arrow::fs;

constexpr double kRetrySeconds = 30;

void check(const arrow::Status& status, std::string_view action, const std::string& uri) {
  if (status.ok()) return;
  const std::string reason =
      printable(status.message().substr(0, status.message().find(" error_info=")));
  const auto says = [&](const char* words) { return reason.contains(words); };
  Error error(Location{uri}, "cannot {}: {}", action, reason);
  if (says("ACCESS_DENIED") || says("ACCESS_KEY") || says("SIGNATURE") || says("PERMISSION") ||
      says("UNAUTHENTICATED") || says("credentials")) {
    throw std::move(error).with_hint(
        "{}", uri.starts_with("s3") ? "check AWS_ACCESS_KEY_ID and its secret, or AWS_PROFILE"
                                    : "check GOOGLE_APPLICATION_CREDENTIALS, or gcloud's login");
  }
  // With no credentials, Google's library asks a metadata server, which only its own machines have.
  if (says("UNAVAILABLE") && uri.starts_with("gs")) {
    throw std::move(error).as_failure().with_hint(
        "check the network, and GOOGLE_APPLICATION_CREDENTIALS or gcloud's login");
  }
  throw says("NO_SUCH_BUCKET") || says("NOT_FOUND") ? error : std::move(error).as_failure();
}

template <class T>
T check(arrow::Result<T>&& result, std::string_view action, const std::string& uri) {
  check(result.status(), action, uri);
  return std::move(result).ValueUnsafe();
}

// Such as `bucket/key`.
std::string path_in(const std::string& uri) {
  const size_t start = uri.find("://") + 3;
  return uri.substr(start, uri.find_last_not_of('/') + 1 - start);
}

class Object final : public Contents {
 public:
  Object(const ObjectStore& store, FileInfo info, std::shared_ptr<arrow::io::RandomAccessFile> file)
      : store_(store), info_(std::move(info)), file_(std::move(file)) {}

  [[nodiscard]] uint64_t size() const override { return info_.size; }

  void read_at(uint64_t offset, std::span<char> out) const override {
    if (out.empty()) return;
    if (check(file_->ReadAt(offset, out.size(), out.data()), "read", info_.path) != std::ssize(out))
      throw changed_while_read(info_.path);
  }

  void check_unchanged() const override {
    // A listing gives milliseconds, where a look at one object gives whole seconds.
    constexpr int64_t kSecond = 1'000'000'000;
    const auto now = store_.find(info_.path);
    if (!now || now->size != info_.size ||
        std::abs(now->modified_ns - info_.modified_ns) >= kSecond)
      throw changed_while_read(info_.path);
  }

 private:
  const ObjectStore& store_;
  FileInfo info_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
};

class ArrowStore final : public ObjectStore {
 public:
  ArrowStore(std::string scheme, std::shared_ptr<afs::FileSystem> system)
      : scheme_(std::move(scheme)), system_(std::move(system)) {}

  [[nodiscard]] std::optional<FileInfo> find(const std::string& uri) const override {
    const afs::FileInfo found = check(system_->GetFileInfo(path_in(uri)), "look it up", uri);
    return found.IsFile() ? std::optional(info_of(found)) : std::nullopt;
  }

  [[nodiscard]] std::vector<FileInfo> list(const std::string& folder) const override {
    afs::FileSelector selector;
    selector.base_dir = path_in(folder);
    selector.recursive = selector.allow_not_found = true;
    std::vector<FileInfo> objects;
    for (const afs::FileInfo& found : check(system_->GetFileInfo(selector), "list", folder)) {
      if (found.IsFile() && found.path().starts_with(selector.base_dir + '/'))
        objects.push_back(info_of(found));
    }
    return objects;
  }

  [[nodiscard]] std::shared_ptr<const Contents> open(const FileInfo& object) const override {
    // With its size, opening it takes no request.
    afs::FileInfo known(path_in(object.path), afs::FileType::File);
    known.set_size(object.size);
    return std::make_shared<Object>(*this, object,
                                    check(system_->OpenInputFile(known), "open", object.path));
  }

  void write(const std::string& uri, const Contents& contents) const override {
    const auto stream = check(system_->OpenOutputStream(path_in(uri)), "write", uri);
    try {
      Buffer<char> piece;
      for (uint64_t at = 0; at < contents.size(); at += piece.size()) {
        piece.resize(std::min(kRequestBytes, contents.size() - at));
        contents.read_at(at, piece);
        check(stream->Write(piece.data(), piece.size()), "write", uri);
        // S3's parts go out in the background, and would otherwise pile up in memory.
        if (scheme_ == "s3://" && (at / kRequestBytes + 1) % kRequestsAtOnce == 0)
          check(stream->Flush(), "write", uri);
      }
      contents.check_unchanged();
      check(stream->Close(), "write", uri);
    } catch (const std::exception&) {
      // Its destructor would publish what has been written so far.
      (void)stream->Abort();
      throw;
    }
  }

  void remove(const std::string& uri) const override {
    const arrow::Status status = system_->DeleteFile(path_in(uri));
    if (!status.ok() && find(uri)) check(status, "delete", uri);
  }

 private:
  [[nodiscard]] FileInfo info_of(const afs::FileInfo& found) const {
    return {scheme_ + found.path(), static_cast<uint64_t>(found.size()),
            found.mtime().time_since_epoch().count()};
  }

  std::string scheme_;
  std::shared_ptr<afs::FileSystem> system_;
};

arrow::Result<std::shared_ptr<afs::FileSystem>> connect_to_google() {
  // Google's library goes to an emulator by itself, but Arrow would still demand credentials.
  afs::GcsOptions options = std::getenv("CLOUD_STORAGE_EMULATOR_ENDPOINT") != nullptr
                                ? afs::GcsOptions::Anonymous()
                                : afs::GcsOptions::Defaults();
  options.retry_limit_seconds = kRetrySeconds;
  return afs::GcsFileSystem::Make(options);
}

arrow::Result<std::shared_ptr<afs::FileSystem>> connect_to_s3(const std::string& bucket) {
  ARROW_RETURN_NOT_OK(afs::EnsureS3Initialized());
  // This reads AWS_ENDPOINT_URL, and without one asks AWS for the bucket's region.
  ARROW_ASSIGN_OR_RAISE(afs::S3Options options, afs::S3Options::FromUri(bucket));
  options.allow_delayed_open = true;  // A small object is then one request.
  options.request_timeout = kRetrySeconds;
  options.retry_strategy = afs::S3RetryStrategy::GetAwsStandardRetryStrategy(5);
  return afs::S3FileSystem::Make(options);
}

std::unique_ptr<ObjectStore> connect(const std::string& bucket) {
  const bool is_s3 = bucket.starts_with("s3://");
  auto system = is_s3 ? connect_to_s3(bucket) : connect_to_google();
  // Only now, so that it runs before the end of the statics that a first client brings.
  if (is_s3) (void)std::atexit([] { (void)afs::EnsureS3Finalized(); });
  return std::make_unique<ArrowStore>(is_s3 ? "s3://" : "gs://",
                                      check(std::move(system), "connect", bucket));
}

}  // namespace
}  // namespace fitmill

const void* fitmill_module() {
  static constexpr fitmill::StoresModule kModule{fitmill::connect};
  return &kModule;
}

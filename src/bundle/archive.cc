#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "bundle/files.h"
#include "fitmill/base/error.h"
#include "fitmill/base/file.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;

// gzip cannot shrink anything by more than this.
constexpr uint64_t kHighestRatio = 1032;

Error fault_of(const Archive& handle) {
  const char* const reason = archive_error_string(handle.get());
  return Error("it is not a sound tar.gz file ({})",
               printable(reason == nullptr ? "cut short" : reason));
}

void read_entry(const Archive& handle, std::span<char> out) {
  while (!out.empty()) {
    const la_ssize_t count = archive_read_data(handle.get(), out.data(), out.size());
    if (count <= 0) throw fault_of(handle);
    out = out.subspan(count);
  }
}

// Exceptions must not cross libarchive, so a failed write is kept here.
struct Sink {
  AtomicFile file;
  std::exception_ptr failure;

  static la_ssize_t write(archive* /*handle*/, void* context, const void* bytes, size_t size) {
    auto& sink = *static_cast<Sink*>(context);
    try {
      sink.file.append({static_cast<const char*>(bytes), size});
      return size;
    } catch (...) {
      sink.failure = std::current_exception();
      return -1;
    }
  }
};

}  // namespace

// Nothing is unpacked to disk, so the names in an archive cannot do harm.
BundleFiles read_archive(const std::filesystem::path& path) {
  const Archive handle(archive_read_new(), archive_free);
  archive_read_support_filter_gzip(handle.get());
  archive_read_support_format_tar(handle.get());
  if (archive_read_open_filename(handle.get(), path.c_str(), 1 << 20) != ARCHIVE_OK)
    throw fault_of(handle);

  BundleFiles files;
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(handle.get(), &entry)) != ARCHIVE_EOF;) {
    if (status < ARCHIVE_WARN || archive_entry_pathname(entry) == nullptr) throw fault_of(handle);
    const std::string name = std::filesystem::path(archive_entry_pathname(entry)).filename();
    const uint64_t size = archive_entry_size(entry);
    if (size / kHighestRatio > std::filesystem::file_size(path)) throw fault_of(handle);
    if (name == kManifestName && size <= kLargestManifest) {
      std::string text(size, '\0');
      read_entry(handle, text);
      files.set_manifest(std::move(text));
    } else if (name.starts_with("weights-")) {
      files.weights = Mapping::zeroed(size);
      auto bytes = files.weights.bytes();
      read_entry(handle, writable_bytes_of(bytes));
    }
  }
  if (files.manifest.is_null()) throw Error("the archive holds no {}", kManifestName);
  files.check_weights_against_name();
  return files;
}

void write_archive(const std::filesystem::path& path, const BundleFiles& files) {
  Sink sink{AtomicFile(path)};
  const Archive handle(archive_write_new(), archive_free);
  const auto check = [&](la_ssize_t status) {
    if (sink.failure) std::rethrow_exception(sink.failure);
    if (status < 0) throw fault_of(handle).at({path}).as_failure();
  };
  check(archive_write_add_filter_gzip(handle.get()));
  check(archive_write_set_format_pax_restricted(handle.get()));
  // Trained weights hardly compress, and trying is twenty times slower than storing them.
  check(archive_write_set_options(handle.get(), "gzip:compression-level=0,gzip:!timestamp"));
  check(archive_write_set_bytes_in_last_block(handle.get(), 1));
  check(archive_write_open(handle.get(), &sink, nullptr, Sink::write, nullptr));

  const auto add = [&](const std::string& name, std::string_view bytes) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_size(entry.get(), bytes.size());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    check(archive_write_header(handle.get(), entry.get()));
    while (!bytes.empty()) {
      const la_ssize_t count =
          archive_write_data(handle.get(), bytes.data(), std::min<size_t>(bytes.size(), 1 << 30));
      check(count);
      bytes.remove_prefix(count);
    }
  };
  add(kManifestName, files.manifest_text);
  add(files.weights_name(), bytes_of(files.weights.bytes()));
  check(archive_write_close(handle.get()));
  sink.file.commit();
}

}  // namespace fitmill

#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "bundle/files.h"
#include "fitmill/base/archive_writer.h"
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
  ArchiveWriter writer(path);
  writer.add_bytes(kManifestName, files.manifest_text);
  writer.add_bytes(files.weights_name(), bytes_of(files.weights.bytes()));
  writer.commit();
}

}  // namespace fitmill

#include "data/array_file.h"

#include <archive.h>
#include <archive_entry.h>
#include <xxhash.h>

#include "fitmill/base/error.h"
#include "fitmill/base/file.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

constexpr size_t kMagicBytes = 8;

bool is_packed(std::string_view bytes) {
  return bytes.starts_with("PK\x03\x04") || bytes.starts_with("\x1f\x8b");
}

// The members of a zip file, or the one of a gzip file.
class Members {
 public:
  explicit Members(std::string_view bytes) : is_zip_(bytes.starts_with("PK")) {
    archive_read_support_filter_gzip(handle_.get());
    is_zip_ ? archive_read_support_format_zip(handle_.get())
            : archive_read_support_format_raw(handle_.get());
    check(archive_read_open_memory(handle_.get(), bytes.data(), bytes.size()));
  }

  /// Moves to the next member, and returns its name without `.npy`.
  std::optional<std::string> next() {
    archive_entry* entry = nullptr;
    if (check(archive_read_next_header(handle_.get(), &entry)) == ARCHIVE_EOF) return std::nullopt;
    const char* const name = archive_entry_pathname(entry);
    return is_zip_ && name != nullptr ? std::filesystem::path(name).stem() : "";
  }

  /// Stops once it has `enough`.
  Buffer<char> read(size_t enough = SIZE_MAX) {
    constexpr size_t kPiece = size_t{64} << 10;
    Buffer<char> bytes;
    for (size_t count = 1; count > 0 && bytes.size() < enough;) {
      const size_t filled = bytes.size();
      bytes.resize(filled + kPiece);
      count = check(archive_read_data(handle_.get(), &bytes[filled], kPiece));
      bytes.resize(filled + count);
    }
    return bytes;
  }

 private:
  la_ssize_t check(la_ssize_t status) {
    if (status >= 0) return status;
    const char* const reason = archive_error_string(handle_.get());
    throw Error("the file is damaged ({})", printable(reason == nullptr ? "cut short" : reason));
  }

  bool is_zip_;
  std::unique_ptr<archive, decltype(&archive_free)> handle_{archive_read_new(), archive_free};
};

}  // namespace

bool holds_arrays(const FileInfo& file) {
  const Mapping mapping = File(file.path).map();
  const std::string_view bytes = bytes_of(mapping.bytes());
  if (!is_packed(bytes)) return Array::recognises(bytes);
  try {
    Members members(bytes);
    return members.next() && Array::recognises(bytes_of(members.read(kMagicBytes)));
  } catch (const Error& error) {
    throw error.at({file.path});
  }
}

std::vector<Array> load_arrays(const FileInfo& file, uint64_t& checksum) {
  const auto mapping = std::make_shared<Mapping>(File(file.path).map());
  const std::string_view bytes = bytes_of(mapping->bytes());
  checksum = XXH3_64bits(bytes.data(), bytes.size());
  std::string place = file.path;
  try {
    if (!is_packed(bytes)) return {Array("", bytes, mapping)};
    std::vector<Array> arrays;
    Members members(bytes);
    while (const auto name = members.next()) {
      if (*name == "indptr")
        throw Error("this is a sparse matrix").with_hint("save it in libsvm format");
      if (!name->empty()) place = file.path + ": " + *name;
      const auto contents = std::make_shared<Buffer<char>>(members.read());
      arrays.emplace_back(*name, bytes_of(*contents), contents);
    }
    if (arrays.empty()) throw Error("the file holds no array");
    return arrays;
  } catch (const Error& error) {
    throw error.at({place});
  }
}

}  // namespace fitmill

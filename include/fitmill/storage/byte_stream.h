#pragma once

#include <memory>
#include <span>
#include <string>

#include "fitmill/storage/contents.h"

namespace fitmill {

/// Bytes that are read once, in order. Errors name the file.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Returns how many bytes it wrote, which is less than `out` holds only at the end.
  size_t fill(std::span<char> out);

  /// How many bytes it has given.
  [[nodiscard]] uint64_t position() const { return position_; }

 private:
  /// Writes some bytes to `out`, which is not empty, or none at the end.
  virtual size_t read(std::span<char> out) = 0;

  uint64_t position_ = 0;
};

/// A file's bytes as they stand. It may be a pipe.
std::unique_ptr<ByteStream> open_stream(const FileInfo& file);

/// Whether a file that starts with `head` is compressed with gzip, zlib, zstd, bzip2 or xz.
bool is_compressed(std::string_view head);

/// What such a file holds. Reading throws if it is damaged or cut short.
std::unique_ptr<ByteStream> open_unpacked(std::unique_ptr<ByteStream> packed, std::string_view head,
                                          const std::string& path);

/// `text` as UTF-8. `encoding` is a name that iconv knows.
std::unique_ptr<ByteStream> transcode(std::unique_ptr<ByteStream> text, const std::string& encoding,
                                      const std::string& path);

}  // namespace fitmill

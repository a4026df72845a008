#pragma once

#include <atomic>

#include "fitmill/base/thread_pool.h"
#include "fitmill/data/options.h"
#include "fitmill/storage/spool.h"

namespace fitmill {

enum class FileKind : uint8_t { kText, kArrays, kJsonLines, kTfRecord, kParquet, kArrow };

/// Tells when a file has unpacked to over `data.max_expansion` times its size. Thread-safe.
class Expansion {
 public:
  /// Files may exceed their limits by `spare` bytes between them. It must outlive this.
  Expansion(uint64_t size, double most, std::atomic<int64_t>& spare) : most_(most), spare_(spare) {
    grow(size);
  }

  static constexpr int64_t kSpareBytes = int64_t{128} << 20;

  /// Adds to the size. This alone is not thread-safe.
  void grow(uint64_t bytes) { left_ = std::min(std::max<int64_t>(left_, 0) + bytes * most_, 1e18); }

  /// Counts some more unpacked bytes.
  [[nodiscard]] bool allows(int64_t bytes);

  /// It has no location.
  [[nodiscard]] Error excess() const;

 private:
  double most_;
  std::atomic<int64_t> left_ = 0;
  std::atomic<int64_t>& spare_;
};

/// Gets at what files hold, wherever they are and however they are packed.
class Opener {
 public:
  /// `options` must outlive it.
  explicit Opener(const DataOptions& options) : options_(options) {}

  [[nodiscard]] const DataOptions& options() const { return options_; }
  [[nodiscard]] const std::shared_ptr<Spool>& spool() const { return spool_; }

  /// Tells each file's kind from its first bytes. Gives a copy to those that could not otherwise be
  /// read as that kind must be: JSON Lines and TFRecord by `open`, and the rest in any order.
  std::vector<FileKind> prepare(std::span<FileInfo> files, ThreadPool& pool);

  /// Unpacked, and in UTF-8 if it is text. Thread-safe.
  std::unique_ptr<ByteStream> open(const FileInfo& file, FileKind kind);

  [[nodiscard]] std::unique_ptr<Expansion> watch(const FileInfo& file) {
    return std::make_unique<Expansion>(file.size, options_.max_expansion, spare_);
  }

 private:
  FileKind prepare(FileInfo& file);
  [[nodiscard]] bool is_transcoded(FileKind kind) const;

  const DataOptions& options_;
  std::shared_ptr<Spool> spool_ = std::make_shared<Spool>();
  std::atomic<int64_t> spare_ = Expansion::kSpareBytes;
};

}  // namespace fitmill

#include "data/module/arrow_support.h"

#include <arrow/buffer.h>

namespace fitmill::tables {
namespace {

class ContentsFile final : public arrow::io::RandomAccessFile {
 public:
  ContentsFile(std::shared_ptr<const Contents> contents, Memory memory)
      : contents_(std::move(contents)), memory_(std::move(memory)) {}

  using RandomAccessFile::ReadAt;

  arrow::Result<int64_t> ReadAt(int64_t position, int64_t size, void* out) override try {
    size = available(position, size);
    if (size > 0)
      contents_->read_at(position, {static_cast<char*>(out), static_cast<size_t>(size)});
    return size;
  } catch (const Error& error) {
    return arrow::Status::Cancelled(error.what());
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer,
                          arrow::AllocateBuffer(available(position, size), memory_.get()));
    ARROW_RETURN_NOT_OK(ReadAt(position, buffer->size(), buffer->mutable_data()));
    // Arrow's own threads may hold it for longer than the reader lives.
    return std::shared_ptr<arrow::Buffer>(buffer.release(),
                                          [memory = memory_](arrow::Buffer* own) { delete own; });
  }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    return ReadAt(advance(size), size, out);
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    return ReadAt(advance(size), size);
  }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }
  [[nodiscard]] arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Result<int64_t> GetSize() override { return static_cast<int64_t>(contents_->size()); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }

 private:
  [[nodiscard]] int64_t available(int64_t position, int64_t size) const {
    const auto total = static_cast<int64_t>(contents_->size());
    return position < 0 || position > total ? 0 : std::clamp<int64_t>(size, 0, total - position);
  }
  int64_t advance(int64_t size) {
    return std::exchange(position_, position_ + available(position_, size));
  }

  std::shared_ptr<const Contents> contents_;
  Memory memory_;
  int64_t position_ = 0;
};

}  // namespace

void check(const arrow::Status& status, const std::string& path) {
  if (status.ok()) return;
  // One of our own errors, which has been through Arrow.
  if (status.IsCancelled()) throw Error("{}", status.message()).as_failure();
  const std::string reason = printable(status.message().substr(0, 300));
  if (status.IsOutOfMemory() || reason.contains("cap exceeded")) {
    throw Error(Location{path}, "a part of this file unpacks to far more than its size")
        .with_hint(
            "if it is sound, write it with smaller row groups, or leave out its long columns");
  }
  if (status.IsNotImplemented())
    throw Error(Location{path}, "this file cannot be read: {}", reason);
  throw Error(Location{path}, "this file is damaged or cut short ({})", reason)
      .with_hint("copy or write it again");
}

Memory bounded_memory(uint64_t stored_bytes) {
  struct Pools {
    explicit Pools(int64_t most) : capped(&counted, most) {}

    arrow::ProxyMemoryPool counted{arrow::default_memory_pool()};
    arrow::CappedMemoryPool capped;
  };
  const auto pools = std::make_shared<Pools>((int64_t{512} << 20) + 16 * stored_bytes);
  return {pools, &pools->capped};
}

std::shared_ptr<arrow::io::RandomAccessFile> as_arrow_file(std::shared_ptr<const Contents> contents,
                                                           Memory memory) {
  return std::make_shared<ContentsFile>(std::move(contents), std::move(memory));
}

int64_t rows_in_piece(size_t columns, uint64_t row_bytes) {
  // A long run of one column keeps its dictionary in the cache.
  constexpr uint64_t kBytes = uint64_t{16} << 20;
  const uint64_t rows = kBytes / std::max(row_bytes, 8 * (columns + 1));
  return kChunkRows * std::clamp<uint64_t>(rows / kChunkRows, 2, 256);
}

}  // namespace fitmill::tables

const void* fitmill_module() {
  using namespace fitmill::tables;
  static constexpr fitmill::TablesModule kModule{open_parquet, open_arrow, write_parquet,
                                                 import_batches};
  return &kModule;
}

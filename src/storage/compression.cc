// gzip is ISA-L's, which is three times as quick as zlib and, unlike libarchive, verifies the
// checksum. The others are libarchive's.

#include <archive.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>

#include "fitmill/base/text.h"
#include "fitmill/storage/byte_stream.h"

namespace fitmill {
namespace {

using namespace std::string_view_literals;

constexpr size_t kInputBytes = size_t{64} << 10;

bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b\x08"); }
bool is_zlib(std::string_view head) { return head.starts_with("\x78\x9c"); }

Error damaged(const std::string& path, std::string_view reason) {
  return Error(Location{path}, "this compressed file is damaged or cut short ({})",
               printable(reason))
      .with_hint("copy or write it again");
}

class Inflater final : public ByteStream {
 public:
  Inflater(std::unique_ptr<ByteStream> packed, std::string path, uint32_t wrapper)
      : path_(std::move(path)), packed_(std::move(packed)) {
    isal_inflate_init(&state_);
    state_.crc_flag = wrapper;
  }

 private:
  size_t read(std::span<char> out) override {
    state_.next_out = reinterpret_cast<uint8_t*>(out.data());
    const uint32_t room = state_.avail_out = std::min<size_t>(out.size(), INT32_MAX);
    while (state_.avail_out == room) {
      if (state_.avail_in == 0) {
        state_.next_in = reinterpret_cast<uint8_t*>(input_.data());
        state_.avail_in = packed_->fill(input_);
      }
      const bool has_input = state_.avail_in > 0;
      if (state_.block_state == ISAL_BLOCK_FINISH) {
        if (!has_input) return 0;
        // Files that were joined end to end are one.
        const uint32_t wrapper = state_.crc_flag;
        isal_inflate_reset(&state_);
        state_.crc_flag = wrapper;
      }
      if (const int status = isal_inflate(&state_); status != ISAL_DECOMP_OK)
        throw damaged(path_, status == ISAL_INCORRECT_CHECKSUM ? "wrong checksum" : "bad data");
      if (!has_input && state_.avail_out == room && state_.block_state != ISAL_BLOCK_FINISH)
        throw damaged(path_, "it ends early");
    }
    return room - state_.avail_out;
  }

  std::string path_;
  std::unique_ptr<ByteStream> packed_;
  Buffer<char> input_ = Buffer<char>(kInputBytes);
  inflate_state state_{};
};

class Unpacker final : public ByteStream {
 public:
  Unpacker(std::unique_ptr<ByteStream> packed, std::string path)
      : path_(std::move(path)), packed_(std::move(packed)) {
    archive_read_support_filter_zstd(handle_.get());
    archive_read_support_filter_bzip2(handle_.get());
    archive_read_support_filter_xz(handle_.get());
    archive_read_support_format_raw(handle_.get());
    archive_read_support_format_empty(handle_.get());
    check(archive_read_open(handle_.get(), this, nullptr, supply, nullptr));
    archive_entry* entry = nullptr;
    is_empty_ = check(archive_read_next_header(handle_.get(), &entry)) == ARCHIVE_EOF;
  }

 private:
  size_t read(std::span<char> out) override {
    return is_empty_ ? 0 : check(archive_read_data(handle_.get(), out.data(), out.size()));
  }

  static la_ssize_t supply(archive* /*handle*/, void* context, const void** bytes) noexcept {
    auto& self = *static_cast<Unpacker*>(context);
    try {
      *bytes = self.input_.data();
      return self.packed_->fill(self.input_);
    } catch (...) {
      self.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  la_ssize_t check(la_ssize_t status) {
    if (failure_) std::rethrow_exception(failure_);
    if (status >= 0) return status;
    const char* const reason = archive_error_string(handle_.get());
    throw damaged(path_, reason == nullptr ? "it ends early" : reason);
  }

  std::string path_;
  std::unique_ptr<ByteStream> packed_;
  Buffer<char> input_ = Buffer<char>(kInputBytes);
  std::exception_ptr failure_;
  bool is_empty_ = false;
  std::unique_ptr<archive, decltype(&archive_free)> handle_{archive_read_new(), archive_free};
};

}  // namespace

bool is_compressed(std::string_view head) {
  const bool is_bzip2 = head.starts_with("BZh") && head.size() >= 10 &&
                        (head.substr(4, 6) == "1AY&SY" || head.substr(4, 3) == "\x17rE");
  // pzstd starts with a frame that is to be skipped.
  const bool is_zstd = head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("P*M\x18");
  return is_gzip(head) || is_zlib(head) || is_bzip2 || is_zstd || head.starts_with("\3757zXZ\0"sv);
}

std::unique_ptr<ByteStream> open_unpacked(std::unique_ptr<ByteStream> packed, std::string_view head,
                                          const std::string& path) {
  if (is_gzip(head) || is_zlib(head))
    return std::make_unique<Inflater>(std::move(packed), path,
                                      is_gzip(head) ? ISAL_GZIP : ISAL_ZLIB);
  return std::make_unique<Unpacker>(std::move(packed), path);
}

}  // namespace fitmill

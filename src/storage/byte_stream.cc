#include "fitmill/storage/byte_stream.h"

#include <fcntl.h>
#include <iconv.h>

#include <algorithm>

#include "fitmill/base/descriptor.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

class ContentsStream final : public ByteStream {
 public:
  explicit ContentsStream(const FileInfo& file) : contents_(open_contents(file)) {}

 private:
  size_t read(std::span<char> out) override {
    out = out.first(std::min(out.size(), contents_->size() - offset_));
    if (out.empty()) return 0;
    contents_->read_at(offset_, out);
    offset_ += out.size();
    if (offset_ == contents_->size()) contents_->check_unchanged();
    return out.size();
  }

  std::shared_ptr<const Contents> contents_;
  uint64_t offset_ = 0;
};

class PipeStream final : public ByteStream {
 public:
  explicit PipeStream(const std::string& path)
      : path_(path),
        pipe_(path == kStandardInput ? Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0))
                                     : Descriptor(path, O_RDONLY)) {
    checked(pipe_.number(), "open", path_);
  }

 private:
  size_t read(std::span<char> out) override {
    return checked(TEMP_FAILURE_RETRY(::read(pipe_.number(), out.data(), out.size())), "read",
                   path_);
  }

  std::string path_;
  Descriptor pipe_;
};

class Transcoder final : public ByteStream {
 public:
  Transcoder(std::unique_ptr<ByteStream> text, std::string encoding, std::string path)
      : text_(std::move(text)), encoding_(std::move(encoding)), path_(std::move(path)) {
    iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<intptr_t>(converter) == -1) {
      throw Error("data.encoding: {} is not known", quote(encoding_))
          .with_hint("try UTF-16, Windows-1252 or Shift_JIS; `iconv --list` names them all");
    }
    converter_.reset(converter);
  }

 private:
  static constexpr size_t kPiece = size_t{64} << 10;

  size_t read(std::span<char> out) override {
    while (ready_.empty() && convert_more()) {
    }
    const size_t count = ready_.copy(out.data(), out.size());
    ready_.remove_prefix(count);
    return count;
  }

  bool convert_more() {
    const size_t kept = input_.size();
    input_.resize(kept + kPiece);
    input_.resize(kept + text_->fill(std::span(input_).subspan(kept)));
    if (input_.empty()) return false;
    char* from = input_.data();
    char* to = output_.data();
    size_t left = input_.size();
    size_t room = output_.size();
    const bool has_failed = iconv(converter_.get(), &from, &left, &to, &room) == SIZE_MAX &&
                            (errno == EILSEQ || (errno == EINVAL && input_.size() == kept));
    ready_ = {output_.data(), to};
    line_ += std::ranges::count(ready_, '\n');
    if (has_failed) {
      throw Error(Location{path_, line_}, "this is not {} text", printable(encoding_))
          .with_hint("set data.encoding to the encoding that the file was saved in");
    }
    input_.erase(0, input_.size() - left);
    return true;
  }

  std::unique_ptr<ByteStream> text_;
  std::string encoding_;
  std::string path_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string input_;
  Buffer<char> output_ = Buffer<char>(4 * kPiece);
  std::string_view ready_;
  uint64_t line_ = 1;
};

}  // namespace

size_t ByteStream::fill(std::span<char> out) {
  size_t filled = 0;
  for (size_t count = 1; count > 0 && filled < out.size(); filled += count)
    count = read(out.subspan(filled));
  position_ += filled;
  return filled;
}

std::unique_ptr<ByteStream> open_stream(const FileInfo& file) {
  if (file.is_pipe && !file.copy) return std::make_unique<PipeStream>(file.path);
  return std::make_unique<ContentsStream>(file);
}

std::unique_ptr<ByteStream> transcode(std::unique_ptr<ByteStream> text, const std::string& encoding,
                                      const std::string& path) {
  return std::make_unique<Transcoder>(std::move(text), encoding, path);
}

}  // namespace fitmill

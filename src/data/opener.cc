#include "data/opener.h"

#include "data/arrays/array_file.h"
#include "data/records/json_lines.h"
#include "data/records/tfrecord.h"
#include "fitmill/base/text.h"

namespace fitmill {
namespace {

// It is judged by the part that has been read, so that a bomb is refused near its start.
class UnpackedStream final : public ByteStream {
 public:
  UnpackedStream(std::unique_ptr<ByteStream> packed, std::string_view head, std::string path,
                 double most, std::atomic<int64_t>& spare)
      : packed_(*packed),
        unpacked_(open_unpacked(std::move(packed), head, path)),
        expansion_(0, most, spare),
        path_(std::move(path)) {}

 private:
  size_t read(std::span<char> out) override {
    const size_t count = unpacked_->fill(out);
    expansion_.grow(packed_.position() - std::exchange(counted_, packed_.position()));
    if (!expansion_.allows(count)) throw expansion_.excess().at({path_});
    return count;
  }

  const ByteStream& packed_;
  std::unique_ptr<ByteStream> unpacked_;
  Expansion expansion_;
  std::string path_;
  uint64_t counted_ = 0;
};

std::string head_of(ByteStream& stream) {
  std::string head(256, '\0');
  head.resize(stream.fill(head));
  return head;
}

// A TFRecord file starts with a length, which may look like any magic number.
bool is_packed(std::string_view head) { return is_compressed(head) && !starts_tfrecord(head); }

// The magic number comes before the first page's header, or before the footer.
bool is_parquet(std::string_view head) {
  return head.starts_with("PARE\x15") || (head.starts_with("PAR1") && head.size() > 4 &&
                                          is_space(head[4]) && head.find_first_of("\t\r\n ") != 4);
}

std::optional<FileKind> binary_kind(std::string_view head) {
  if (starts_tfrecord(head)) return FileKind::kTfRecord;
  if (is_parquet(head)) return FileKind::kParquet;
  if (head.starts_with(std::string_view("ARROW1\0\0", 8)) || head.starts_with("\xff\xff\xff\xff"))
    return FileKind::kArrow;
  if (Array::recognises(head)) return FileKind::kArrays;
  return std::nullopt;
}

}  // namespace

bool Expansion::allows(int64_t bytes) {
  const int64_t over = std::min(bytes, bytes - left_.fetch_sub(bytes));
  return over <= 0 || spare_.fetch_sub(over) >= over;
}

Error Expansion::excess() const {
  return Error("this file unpacks to over {:g} times its size", most_)
      .with_hint("if its rows really are that repetitive, raise data.max_expansion");
}

bool Opener::is_transcoded(FileKind kind) const {
  return (kind == FileKind::kText || kind == FileKind::kJsonLines) &&
         !equal_ignoring_case(options_.encoding, "UTF-8");
}

std::unique_ptr<ByteStream> Opener::open(const FileInfo& file, FileKind kind) {
  const std::string head = head_of(*open_stream(file));
  std::unique_ptr<ByteStream> stream = open_stream(file);
  if (is_packed(head)) {
    stream = std::make_unique<UnpackedStream>(std::move(stream), head, file.path,
                                              options_.max_expansion, spare_);
  }
  return is_transcoded(kind) ? transcode(std::move(stream), options_.encoding, file.path)
                             : std::move(stream);
}

FileKind Opener::prepare(FileInfo& file) {
  std::string head = head_of(*open_stream(file));
  const bool was_packed = is_packed(head);
  if (was_packed) head = head_of(*open_unpacked(open_stream(file), head, file.path));
  if (!was_packed && head.starts_with("PK\x03\x04") && is_npz(file)) return FileKind::kArrays;

  FileKind kind = binary_kind(head).value_or(FileKind::kText);
  if (kind == FileKind::kText && options_.format != "auto") {
    if (options_.format == "jsonl") kind = FileKind::kJsonLines;
  } else if (kind == FileKind::kText) {
    if (is_transcoded(kind)) head = head_of(*open(file, kind));
    // By its name too, so that a bad first line is not blamed on a CSV header.
    if (starts_json(head) || file.path.ends_with(".jsonl")) kind = FileKind::kJsonLines;
  }
  const bool is_streamed = kind == FileKind::kJsonLines || kind == FileKind::kTfRecord;
  if (!is_streamed && (was_packed || is_transcoded(kind)))
    spool_stream(*open(file, kind), spool_, file);
  return kind;
}

std::vector<FileKind> Opener::prepare(std::span<FileInfo> files, ThreadPool& pool) {
  spool_distant(files, spool_, is_parquet);
  std::vector<FileKind> kinds(files.size());
  pool.run(files.size(),
           [&](size_t file, size_t /*thread*/) { kinds[file] = prepare(files[file]); });
  return kinds;
}

}  // namespace fitmill

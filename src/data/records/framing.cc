#include "data/records/framing.h"

namespace fitmill {
namespace {

constexpr size_t kPieceRecords = 4 * kChunkRows;
constexpr size_t kPieceBytes = size_t{16} << 20;
constexpr size_t kReadBytes = size_t{64} << 10;

// Some whole records.
struct Records {
  [[nodiscard]] Location locate(size_t index) const {
    const uint64_t line = first_line + index;
    return framing.has_lines ? Location{path, line} : at_row(path, line);
  }

  void decode(PieceWriter& out) const {
    out.start_at(first_line);
    for (size_t i = 0; i + 1 < starts.size(); ++i) {
      const std::string_view record(&bytes[starts[i]], starts[i + 1] - starts[i]);
      bool is_row = false;
      try {
        is_row = framing.decode(record, out);
      } catch (const Error& error) {
        reject(i, record, error, out);
      }
      if (is_row) out.end_row(first_line + i);
    }
    if (failure) std::rethrow_exception(failure);
  }

  void reject(size_t index, std::string_view record, Error error, PieceWriter& out) const {
    error = error.at(locate(index));
    if (!framing.has_lines) {
      return out.reject_row(
          first_line + index,
          std::move(error).with_hint("it starts at byte {}", with_commas(offset + starts[index])),
          "");
    }
    if (!record.ends_with('\n'))
      throw std::move(error).with_hint(
          "the file ends within this row, so it seems to be cut short");
    out.reject_row(first_line + index, std::move(error), record);
  }

  std::string path;
  Framing framing;
  uint64_t first_line = 1;
  uint64_t offset = 0;
  Buffer<char> bytes;
  std::vector<size_t> starts = {0};
  /// What is wrong with the file after these records.
  std::exception_ptr failure;
};

class Framer {
 public:
  Framer(std::string path, std::shared_ptr<ByteStream> stream, Framing framing)
      : stream_(std::move(stream)), next_{std::move(path), framing} {}

  Decode operator()() {
    if (has_ended_ && next_.bytes.empty()) return {};
    const auto records = std::make_shared<Records>(next_);
    records->bytes.reserve(usual_bytes_);
    try {
      gather(*records);
    } catch (const Error&) {
      records->failure = std::current_exception();
      records->bytes.resize(records->starts.back());
      has_ended_ = true;
    }
    next_.first_line += records->starts.size() - 1;
    next_.offset += records->starts.back();
    next_.bytes.assign(records->bytes.begin() + records->starts.back(), records->bytes.end());
    records->bytes.insert(records->bytes.end(), kRecordPadding, ' ');
    usual_bytes_ = records->bytes.size() + 2 * kReadBytes;
    return [records](PieceWriter& out) { records->decode(out); };
  }

 private:
  void gather(Records& records) {
    Buffer<char>& bytes = records.bytes;
    std::vector<size_t>& starts = records.starts;
    while (starts.size() <= kPieceRecords && starts.back() < kPieceBytes) {
      const std::string_view rest = bytes_of(bytes).substr(starts.back());
      if (rest.empty() && has_ended_) return;
      const size_t size = rest.empty() ? 0 : measure(records, rest);
      if ((size > 0 ? size : rest.size()) > kLongestRow)
        throw row_too_long(records.locate(starts.size() - 1));
      if (size > 0) {
        starts.push_back(starts.back() + size);
        continue;
      }
      const size_t filled = bytes.size();
      const size_t more = std::max(kReadBytes, rest.size());
      bytes.resize(filled + more);
      bytes.resize(filled + stream_->fill(std::span(bytes).last(more)));
      has_ended_ = bytes.size() < filled + more;
    }
  }

  [[nodiscard]] size_t measure(const Records& records, std::string_view rest) const try {
    return records.framing.measure(rest, has_ended_);
  } catch (const Error& error) {
    throw error.at(records.locate(records.starts.size() - 1));
  }

  std::shared_ptr<ByteStream> stream_;
  /// It has the bytes that have been read past the last piece.
  Records next_;
  bool has_ended_ = false;
  size_t usual_bytes_ = 0;
};

}  // namespace

RecordFile open_framed(std::string path, std::shared_ptr<ByteStream> stream, Framing framing) {
  return {1, [framer = Framer(std::move(path), std::move(stream), framing)](size_t /*part*/) {
            return NextPiece(framer);
          }};
}

}  // namespace fitmill

#pragma once

#include "data/records/record_file.h"

namespace fitmill {

/// How much can be read past the end of a record, as simdjson needs.
inline constexpr size_t kRecordPadding = 64;

/// A format whose records follow each other in a stream. None of its errors has a location.
struct Framing {
  /// The size of the record that `bytes` starts with, or 0 if it goes on past them. `is_last` if
  /// nothing follows them in the file. Throws if no more of the file can be trusted.
  size_t (*measure)(std::string_view bytes, bool is_last);

  /// Adds the record's cells, and tells whether it is a row. Throws if it is a bad one.
  bool (*decode)(std::string_view record, PieceWriter& out);

  /// Whether records are lines of text.
  bool has_lines;
};

RecordFile open_framed(std::string path, std::shared_ptr<ByteStream> stream, Framing framing);

}  // namespace fitmill

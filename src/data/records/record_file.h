#pragma once

#include <functional>

#include "data/records/piece.h"

namespace fitmill {

/// Decodes one piece, on any thread. It rejects bad rows, and throws if the rest cannot be read.
using Decode = std::function<void(PieceWriter&)>;

/// Reads the next piece of a part, or returns nothing at its end. One thread calls it at a time,
/// while others decode.
using NextPiece = std::function<Decode()>;

/// A file of records, in parts that can be read side by side, such as Parquet's row groups.
struct RecordFile {
  size_t parts = 1;
  /// Thread-safe.
  std::function<NextPiece(size_t part)> open;
};

}  // namespace fitmill

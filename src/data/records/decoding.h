#pragma once

#include "data/format.h"
#include "data/opener.h"

namespace fitmill {

struct RecordInput {
  uint32_t file;
  FileKind kind;
};

struct Decoded {
  /// For each input.
  std::vector<std::shared_ptr<const Format>> formats;
  std::vector<uint64_t> checksums;
  /// In order, with their rows not numbered yet.
  std::vector<Chunk> chunks;
  std::vector<Rejection> rejections;
};

/// Decodes the `wanted` columns of some of `files` into the opener's spool. The result does not
/// depend on the number of threads. It is incomplete if over `data.max_bad_rows` are rejected.
Decoded decode_records(std::span<const FileInfo> files, std::span<const RecordInput> inputs,
                       Opener& opener, const ColumnFilter& wanted, const Encoding* trained,
                       ThreadPool& pool);

}  // namespace fitmill

#pragma once

#include <string>
#include <vector>

#include "data/text/dialect.h"
#include "data/text/text_format.h"

namespace fitmill {

/// The first rows of a delimited file.
struct TextHead {
  struct Row {
    std::vector<std::string> cells;
    uint64_t line = 0;
    /// Where the next row starts.
    uint64_t next_offset = 0;
    uint64_t next_line = 0;
  };

  Dialect dialect;
  /// Without blank lines. There is at least one.
  std::vector<Row> rows;
  /// How many cells most of them have.
  size_t width = 0;
};

/// Splits `text`, which starts at `start` in the file, in the dialect that fits it best.
TextHead split_head(const std::string& path, std::string_view text, const Body& start,
                    const DataOptions& options);

}  // namespace fitmill

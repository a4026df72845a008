#pragma once

#include "fitmill/data/chunk_reader.h"
#include "support.h"

namespace fitmill {

using Cells = std::vector<std::vector<std::string>>;

struct DataTest : InFolder {
  Source open(std::string_view text, const Encoding* trained = nullptr) {
    return {{stat_file(write("data", text))}, options, trained, pool};
  }

  static Cells cells_of(const Source& source, std::span<const std::string> columns) {
    ChunkReader reader(source, columns, 1);
    Cells cells;
    for (const Chunk& chunk : source.chunks()) {
      const RawRows& rows = reader.read(chunk, 0);
      for (size_t row = 0; row < rows.count; ++row) {
        cells.emplace_back();
        for (const TextColumn& column : rows.columns) cells.back().emplace_back(column[row]);
      }
    }
    return cells;
  }

  /// The names of the columns, and then the rows.
  Cells read(std::string_view text, const Encoding* trained = nullptr) {
    const Source source = open(text, trained);
    Cells cells = cells_of(source, source.schema().columns);
    cells.insert(cells.begin(), source.schema().columns);
    return cells;
  }

  std::string error_in(std::string_view text, const Encoding* trained = nullptr) {
    return error_of([&] { read(text, trained); });
  }

  /// For a garbled file: each row is either used or rejected, or else an error names the file.
  void expect_whole_or_named(const std::string& bytes) {
    const std::string error = error_of([&] {
      Source source = open(bytes);
      const std::vector<std::string>& columns = source.schema().columns;
      const uint64_t read = source.row_count() + source.rejections().size();
      source.sift(columns, [](const RawRows& /*rows*/) {}, pool);
      EXPECT_EQ(cells_of(source, columns).size() + source.rejections().size(), read)
          << printable(bytes);
    });
    EXPECT_THAT(error, AllOf(testing::AnyOf("no error", HasSubstr("/data")),
                             testing::Not(HasSubstr("changed"))))
        << printable(bytes);
  }

  DataOptions options{.label = {"y"}};
  ThreadPool pool{3};
};

}  // namespace fitmill

#pragma once
#include <functional>

#include <xxhash.h>

#include "bundle/safetensors.h"
#include "fitmill/base/file.h"
#include "fitmill/base/range.h"
#include "fitmill/embedding/table.h"

namespace fitmill {

inline constexpr const char* kPartitionSizes = "table.partition_sizes";

/// Writes a safetensors file whose name holds its checksum. It appears on `commit`, or not at all.
class ArrayWriter {
 public:
  ArrayWriter(const std::filesystem::path& folder, std::string stem,
              std::span<const safetensors::Entry> entries);

  void append(std::string_view bytes);

  /// Throws, naming `what`, if a value is not finite.
  void append_floats(std::span<const float> values, std::string_view what);

  void append_partition_sizes(const Table& table);

  /// Writes some columns of each row as they are stored, or else its present weights.
  void append_rows(const Table& table, std::optional<Range> columns, std::string_view what);

  /// Returns the file's name.
  std::string commit();

 private:
  XXH3_state_t checksum_{};
  std::filesystem::path folder_;
  std::string stem_;
  AtomicFile file_;
};

/// The entries for `append_partition_sizes` and `append_rows`.
safetensors::Entry partition_sizes_entry();
safetensors::Entry rows_entry(const Table& table, const char* name, size_t width);

/// The name that ArrayWriter gives to a file with these bytes.
std::string name_for_arrays(std::string_view stem, std::span<const std::byte> file,
                            const std::function<void()>& between_pieces = {});

}  // namespace fitmill

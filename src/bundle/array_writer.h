#pragma once

#include <xxhash.h>

#include <functional>

#include "bundle/safetensors.h"
#include "bundle/table_arrays.h"
#include "fitmill/base/file.h"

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

  void append_partition_sizes(const WholeTable& table);
  void append_array(const WholeTable& table, const TableArray& array);

  /// Returns the file's name.
  std::string commit();

 private:
  void take_in(const WrittenPart& slice);

  XXH3_state_t checksum_{};
  std::filesystem::path folder_;
  std::string stem_;
  AtomicFile file_;
};

/// The entries for `append_partition_sizes` and `append_array`.
safetensors::Entry partition_sizes_entry();
safetensors::Entry rows_entry(const WholeTable& table, const char* name, size_t width);

/// The name that ArrayWriter gives to a file with these bytes.
std::string name_for_arrays(std::string_view stem, std::span<const std::byte> file,
                            const std::function<void()>& between_pieces = {});

}  // namespace fitmill

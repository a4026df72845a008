#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "fitmill/embedding/table.h"

namespace fitmill {

/// One of the arrays that a table is stored as. Each holds the partitions in turn.
struct TableArray {
  enum class Kind : uint8_t {
    kIndex,
    /// As they are at present.
    kWeights,
    /// Some columns of each row, as they are stored.
    kColumns,
  };

  std::string name;
  Kind kind = Kind::kIndex;
  Range columns;

  /// `table` may be any part of a table whose partitions have these `sizes`.
  [[nodiscard]] uint64_t bytes_before(size_t partition, const Table& table,
                                      const PartitionCounts& sizes) const;
};

/// Gives `take` the bytes of some partitions. Throws if a value is not finite.
void for_each_piece(const Table& table, const TableArray& array, Range partitions,
                    const std::function<void(std::string_view)>& take);

/// What one process has written of a file.
struct WrittenPart {
  uint64_t offset = 0;
  uint64_t size = 0;
  /// XXH3.
  uint64_t checksum = 0;
};

/// Writes some partitions into a file that others are writing too, and waits for the disk.
WrittenPart write_slice(const Table& table, const TableArray& array, Range partitions,
                        const std::filesystem::path& file, uint64_t offset);

/// A table whose partitions several processes hold. Thread-safe.
class SplitTable {
 public:
  virtual ~SplitTable() = default;

  [[nodiscard]] virtual PartitionCounts sizes() = 0;

  /// Has them all write their slices at once, of an array that starts at `offset`.
  virtual std::vector<WrittenPart> write(const TableArray& array, const std::filesystem::path& file,
                                         uint64_t offset) = 0;
};

struct WholeTable {
  const Table& own;
  /// Null if `own` is all of it.
  SplitTable* split;

  [[nodiscard]] PartitionCounts sizes() const {
    return split == nullptr ? own.sizes() : split->sizes();
  }
  [[nodiscard]] size_t size() const;
};

}  // namespace fitmill

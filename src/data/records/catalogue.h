#pragma once

#include <tuple>
#include <unordered_map>

#include "data/records/piece.h"
#include "fitmill/features/column_names.h"

namespace fitmill {

/// The columns of all the record files of a source, each with an id.
class Catalogue {
 public:
  /// A file, a part of it and a piece of that.
  using Place = std::tuple<size_t, size_t, size_t>;

  /// For each id, the column's number in one piece, or `kAbsent`. Later ids are absent too.
  using Numbers = std::vector<uint32_t>;
  static constexpr uint32_t kAbsent = UINT32_MAX;

  /// Takes in what a piece has shown. Pieces may come in any order, but one at a time.
  std::shared_ptr<const Numbers> add(std::span<const ColumnFacts> columns, Place place);

  /// Gives an id to a column that no piece has.
  uint32_t add_absent(const std::string& name);

  /// Ends the adding.
  void seal();

  /// Those of `ids` that hold cells, in the order in which the files first name them.
  [[nodiscard]] std::vector<uint32_t> in_order(std::vector<uint32_t> ids) const;

  [[nodiscard]] const ColumnFacts& operator[](uint32_t id) const { return entries_[id].facts; }
  [[nodiscard]] CellType type_of(const std::string& name) const;

 private:
  struct Entry {
    ColumnFacts facts;
    std::pair<Place, size_t> first_seen;
  };

  std::vector<Entry> entries_;
  std::unordered_map<std::string, uint32_t> ids_;
  /// Most pieces have the same as the one before.
  std::shared_ptr<const Numbers> last_;
  NameIndex index_{{}};
};

}  // namespace fitmill

#include "data/records/catalogue.h"

#include <algorithm>
#include <bit>

namespace fitmill {

std::shared_ptr<const Catalogue::Numbers> Catalogue::add(std::span<const ColumnFacts> columns,
                                                         Place place) {
  Numbers numbers;
  for (size_t number = 0; number < columns.size(); ++number) {
    const ColumnFacts& column = columns[number];
    const auto [found, is_new] = ids_.try_emplace(column.name, entries_.size());
    if (is_new) entries_.push_back({column, {place, number}});
    Entry& entry = entries_[found->second];
    entry.first_seen = std::min(entry.first_seen, {place, number});
    entry.facts.types |= column.types;
    entry.facts.has_members |= column.has_members;
    entry.facts.obstacle = std::max(entry.facts.obstacle, column.obstacle);
    numbers.resize(std::max<size_t>(numbers.size(), found->second + 1), kAbsent);
    numbers[found->second] = number;
  }
  if (entries_.size() > kMostColumns)
    throw Error("the data is over the limit of {} columns", with_commas(kMostColumns));
  if (!last_ || *last_ != numbers) last_ = std::make_shared<Numbers>(std::move(numbers));
  return last_;
}

uint32_t Catalogue::add_absent(const std::string& name) {
  const auto [found, is_new] = ids_.try_emplace(name, entries_.size());
  if (is_new) entries_.push_back({{name}, {{SIZE_MAX, 0, 0}, entries_.size()}});
  return found->second;
}

void Catalogue::seal() {
  std::vector<std::string> names;
  for (auto& [facts, first_seen] : entries_) {
    names.push_back(facts.name);
    if (facts.has_members && facts.types != 0)
      facts.obstacle = "objects in some rows and values in others";
  }
  index_ = NameIndex(names);
}

std::vector<uint32_t> Catalogue::in_order(std::vector<uint32_t> ids) const {
  std::erase_if(ids,
                [&](uint32_t id) { return (*this)[id].has_members && (*this)[id].types == 0; });
  std::ranges::sort(ids, {}, [&](uint32_t id) { return entries_[id].first_seen; });
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

CellType Catalogue::type_of(const std::string& name) const {
  const auto bit = [](CellType type) { return 1U << static_cast<int>(type); };
  const auto id = index_.find(name);
  const unsigned types = id ? entries_[*id].facts.types : 0;
  if ((types & bit(CellType::kList)) != 0) return CellType::kList;
  if (types == (bit(CellType::kInteger) | bit(CellType::kReal))) return CellType::kReal;
  return std::has_single_bit(types) ? static_cast<CellType>(std::countr_zero(types))
                                    : CellType::kText;
}

}  // namespace fitmill

// How an Encoder reads cells that hold several values.

#include <algorithm>
#include <cmath>

#include "fitmill/features/encoder.h"
#include "fitmill/features/lists.h"

namespace fitmill {
namespace {

std::span<const std::string_view> items_of(const Feature& feature, char separator,
                                           const RawRows& rows, size_t column, size_t row) {
  thread_local ListReader reader;
  const std::string_view cell = rows.columns[column][row];
  if (reader.read(cell, separator)) return reader.items();
  throw Error(rows.locate(row), "column {}: expected a whole, flat list, got {}",
              quote(feature.name), quote(cell))
      .with_hint(R"(write a list as a{}b or ["a", "b"])", separator);
}

// An empty list has the key of a missing value, so that a model can learn from that too.
void find_keys(std::span<const std::string_view> items, const ListEncoding& list,
               const KeySpace& space, std::vector<Key>& keys) {
  keys.clear();
  for (const std::string_view item : items) {
    if (!item.empty()) keys.push_back(space.of_text(item));
  }
  if (list.most_items > 0 && keys.size() > list.most_items)
    keys.erase(keys.begin(), keys.end() - list.most_items);
  if (keys.empty()) keys.push_back(space.of_text(""));
}

float weight_of(const ListEncoding& list, size_t items) {
  if (list.pooling == Pooling::kSum) return 1;
  return list.pooling == Pooling::kMean ? 1.0F / items : 1 / std::sqrt(static_cast<float>(items));
}

}  // namespace

void Encoder::encode_vectors(size_t feature, const VectorEncoding& vector, const RawRows& rows,
                             size_t count, Batch& out) const {
  const Feature& own = encoding_.features[feature];
  const size_t size = vector.means.size();
  for (size_t row = 0; row < count; ++row) {
    if (is_null(rows.columns[feature][row], encoding_.null_values)) continue;
    const auto items = items_of(own, vector.separator, rows, feature, row);
    if (items.size() != size && !items.empty()) {
      throw Error(rows.locate(row), "column {}: expected a vector of {} numbers, got {}",
                  quote(own.name), size, items.size())
          .with_hint("if these are lists of ids, add the column to features.list");
    }
    float* const to = &out.numbers[row * layout_.numbers + columns_[feature].numbers.begin];
    for (size_t i = 0; i < items.size(); ++i) {
      const auto value = read_number(items[i], encoding_.null_values);
      if (!value) {
        throw Error(rows.locate(row), "column {}: expected numbers, got {}", quote(own.name),
                    quote(items[i]));
      }
      to[i] = std::isnan(*value) ? 0
                                 : std::clamp((*value - vector.means[i]) / vector.deviations[i],
                                              -vector.limit, vector.limit);
    }
  }
}

void Encoder::encode_lists(const RawRows& rows, Batch& out) const {
  thread_local Buffer<Key> regular;
  regular.assign(out.keys.begin(), out.keys.end());
  std::vector<size_t> lists(layout_.fields, SIZE_MAX);
  for (size_t feature = 0; feature < columns_.size(); ++feature) {
    if (encoding_.features[feature].list) lists[field_of(feature)] = feature;
  }
  std::vector<std::vector<Key>> bags(layout_.fields);
  out.keys.clear();
  out.values.clear();
  out.bag_starts.assign(1, 0);
  for (size_t row = 0; row < rows.count; ++row) {
    for (size_t field = 0; field < layout_.fields; ++field) {
      std::span<const Key> keys(&regular[row * keys_per_row() + field_starts_[field]],
                                field_starts_[field + 1] - field_starts_[field]);
      float weight = 1;
      if (const size_t feature = lists[field]; feature != SIZE_MAX) {
        const Feature& own = encoding_.features[feature];
        const ListEncoding list = own.list.value_or(ListEncoding());
        if (row == 0 || rows.columns[feature].stride != 0) {
          find_keys(items_of(own, list.separator, rows, feature, row), list,
                    columns_[feature].space, bags[field]);
        }
        keys = bags[field];
        weight = weight_of(list, keys.size());
      }
      if (out.keys.size() + keys.size() > kMostItemsAtOnce) {
        throw Error(rows.locate(row), "the lists of these rows are over the limit of {} items",
                    with_commas(kMostItemsAtOnce))
            .with_hint("train with features.max_items");
      }
      for (const Key key : keys) {
        out.keys.push_back(key);
        out.values.push_back(weight);
      }
      out.bag_starts.push_back(out.keys.size());
    }
  }
}

}  // namespace fitmill

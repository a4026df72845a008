// How an Encoder lays out a row.

#include <fmt/ranges.h>

#include <algorithm>

#include "fitmill/base/settings.h"
#include "fitmill/features/column_names.h"
#include "fitmill/features/encoder.h"

namespace fitmill {

Encoder::Encoder(Encoding encoding)
    : encoding_(std::move(encoding)),
      has_numeric_nulls_(std::ranges::any_of(encoding_.null_values, [](const std::string& null) {
        return !null.empty() && is_digit(null.back());
      })) {
  if (encoding_.sparse_fields > 0) {
    layout_.fields = encoding_.sparse_fields;
  } else if (const auto& [shape, means, deviations] = encoding_.array; !shape.empty()) {
    layout_.field_starts = {0};
    layout_.shape = shape;
    layout_.numbers = size_of(shape);
    for (size_t i = 0; i < layout_.numbers; ++i) {
      shifts_.push_back(one_or_each(means, i));
      factors_.push_back(1 / one_or_each(deviations, i));
    }
  } else {
    lay_out_table();
    lay_out_crosses();
    lay_out_sequences();
    const auto is_list = [](const Feature& feature) { return feature.list.has_value(); };
    if (std::ranges::none_of(encoding_.features, is_list)) layout_.field_starts = field_starts_;
  }
}

void Encoder::add_field(const std::string& name, size_t keys) {
  field_starts_.push_back(field_starts_.back() + keys);
  layout_.field_names.push_back(name);
  ++layout_.fields;
}

void Encoder::lay_out_table() {
  const NameIndex names(encoding_.feature_names());
  for (const Feature& feature : encoding_.features) {
    const std::string& name = feature.name;
    // Letter case counts only between names that differ in nothing else.
    std::string space = names.find(lowercase(name)) == columns_.size() ? lowercase(name) : name;
    if (!feature.key_space.empty()) space = feature.key_space;
    Column& column = columns_.emplace_back(KeySpace(space), layout_.fields);

    column.keys = {keys_per_row(), keys_per_row() + feature.key_count()};
    if (column.keys.size() > 0) add_field(name, column.keys.size());
    if (feature.number) {
      layout_.number_names.push_back(name);
      tabulate_small_numbers(*feature.number, column);
    }
    const size_t places = feature.vector ? feature.vector->means.size() : 0;
    for (size_t i = 0; i < places; ++i)
      layout_.number_names.push_back(fmt::format("{}[{}]", name, i));
    column.numbers = {layout_.numbers, layout_.number_names.size()};
    layout_.numbers = column.numbers.end;
  }
  layout_.shape = {static_cast<int64_t>(layout_.numbers)};
}

void Encoder::lay_out_crosses() {
  const NameIndex names(encoding_.feature_names());
  for (const std::vector<std::string>& members : encoding_.crosses) {
    const std::string name = fmt::to_string(fmt::join(members, "*"));
    Cross& cross = crosses_.emplace_back(KeySpace(lowercase(name)));
    for (const std::string& member : members) {
      const auto place = names.find(member);
      if (!place || encoding_.features[*place].list || columns_[*place].keys.size() == 0) {
        throw Error("features.crosses: column {} cannot be crossed", quote(member))
            .with_hint("a cross takes categories, times, and numbers that have bins");
      }
      Range keys = columns_[*place].keys;
      // A number's exact value may be unique, so its finest bin stands for it.
      if (const auto& number = encoding_.features[*place].number;
          number && !number->bin_edges.empty())
        keys = {keys.begin + number->bin_edges.size() - 1, keys.begin + number->bin_edges.size()};
      for (size_t key = keys.begin; key < keys.end; ++key) cross.parts.push_back(key);
    }
    cross.place = keys_per_row();
    add_field(name, 1);
  }
}

void Encoder::lay_out_sequences() {
  const std::vector<Feature>& features = encoding_.features;
  for (size_t list = 0; list < features.size(); ++list) {
    if (!features[list].list || features[list].key_space.empty()) continue;
    for (size_t other = 0; other < features.size(); ++other) {
      if (!features[other].list && features[other].key_space == features[list].key_space)
        layout_.sequences.push_back({field_of(list), field_of(other)});
    }
  }
}

}  // namespace fitmill

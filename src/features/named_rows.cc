#include "fitmill/features/named_rows.h"

#include <cmath>

#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

Location locate(size_t row) { return {fmt::format("row {}", row)}; }

}  // namespace

void encode_named_rows(const Encoder& encoder, std::span<const std::string> columns,
                       std::span<const std::vector<std::string>> rows, Range some, Batch& out) {
  if (encoder.layout().is_ragged()) throw Error("this model reads sparse rows, not named columns");
  TextTable table;
  for (size_t row = some.begin; row < some.end; ++row) {
    if (rows[row].size() != columns.size()) {
      throw Error(locate(row), "expected {} cells, got {}", columns.size(), rows[row].size());
    }
    for (const std::string& cell : rows[row]) table.add(cell);
  }
  RawRows raw{.count = some.size(), .locate = [&](size_t row) { return locate(some.begin + row); }};
  const NameIndex index(columns);
  for (const Feature& feature : encoder.encoding().features) {
    const auto place = index.find(feature.name);
    if (!place) {
      throw Error("there is no column {}", quote(feature.name))
          .with_hint("{}", suggest_column(feature.name, columns));
    }
    raw.columns.push_back(table.column(*place, columns.size()));
  }
  encoder.encode(raw, out);
}

void encode_sparse_rows(const Encoder& encoder, std::span<const SparseRow> rows, Range some,
                        Batch& out) {
  if (!encoder.layout().is_ragged()) throw Error("this model reads named columns, not sparse rows");
  TextTable ids;
  std::vector<float> values;
  std::vector<uint32_t> starts{0};
  for (size_t row = some.begin; row < some.end; ++row) {
    for (const auto [id, value] : rows[row]) {
      if (!std::isfinite(value)) throw Error(locate(row), "id {} has the value {}", id, value);
      ids.add(std::to_string(id));
      values.push_back(value);
    }
    starts.push_back(values.size());
  }
  encoder.encode({.count = some.size(), .sparse = {starts, ids.column(0, 1), values}}, out);
}

}  // namespace fitmill

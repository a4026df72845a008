#include "fitmill/features/named_rows.h"

#include <cmath>
#include <map>

#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

Location locate(size_t row) { return {fmt::format("row {}", row)}; }

void expect_format(const Encoder& encoder, std::string_view format) {
  static const std::map<std::string_view, std::string_view> rows{{"csv", "named columns"},
                                                                 {"libsvm", "sparse rows"},
                                                                 {"libffm", "sparse rows"},
                                                                 {"array", "arrays"}};
  if (const std::string_view own = encoder.encoding().schema.format();
      rows.at(own) != rows.at(format))
    throw Error("this model reads {}, not {}", rows.at(own), rows.at(format));
}

// Callers give the same columns each time, and indexing them takes longer than encoding a row.
const NameIndex& index_of(std::span<const std::string> columns) {
  thread_local std::vector<std::string> last;
  thread_local NameIndex index(last);
  if (!std::ranges::equal(columns, last)) {
    index = NameIndex(columns);
    last.assign_range(columns);
  }
  return index;
}

}  // namespace

void encode_named_rows(const Encoder& encoder, std::span<const std::string> columns,
                       std::span<const std::vector<std::string>> rows, Range some, Batch& out) {
  expect_format(encoder, "csv");
  TextTable table;
  for (size_t row = some.begin; row < some.end; ++row) {
    if (rows[row].size() != columns.size()) {
      throw Error(locate(row), "expected {} cells, got {}", columns.size(), rows[row].size());
    }
    for (const std::string& cell : rows[row]) table.add(cell);
  }
  RawRows raw{.count = some.size(), .locate = [&](size_t row) { return locate(some.begin + row); }};
  const NameIndex& index = index_of(columns);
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

void encode_array_rows(const Encoder& encoder, std::span<const float> values, Range some,
                       Batch& out) {
  expect_format(encoder, "array");
  const size_t width = encoder.layout().numbers;
  if (values.size() % width != 0)
    throw Error("{} values do not make rows of {}", values.size(), width);
  encoder.encode({.count = some.size(),
                  .dense = values.subspan(some.begin * width, some.size() * width),
                  .locate = [&](size_t row) { return locate(some.begin + row); }},
                 out);
}

void encode_sparse_rows(const Encoder& encoder, std::span<const SparseRow> rows, Range some,
                        Batch& out) {
  expect_format(encoder, "libsvm");
  TextTable ids;
  std::vector<float> values;
  std::vector<uint32_t> fields;
  std::vector<uint32_t> starts{0};
  for (size_t row = some.begin; row < some.end; ++row) {
    for (const auto [id, value, field] : rows[row]) {
      if (!std::isfinite(value)) throw Error(locate(row), "id {} has the value {}", id, value);
      ids.add(std::to_string(id));
      values.push_back(value);
      fields.push_back(field);
    }
    starts.push_back(values.size());
  }
  encoder.encode({.count = some.size(), .sparse = {starts, ids.column(0, 1), values, fields}}, out);
}

}  // namespace fitmill

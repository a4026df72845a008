#include "data/arrays/array.h"
#include "data/text/dialect.h"
#include "fitmill/runtimes/bodies.h"

namespace fitmill {
namespace {

// Calls `visit` with each row that is not blank.
void for_each_row(std::string_view body, const Dialect& dialect, const auto& visit) {
  if (body.starts_with("\xEF\xBB\xBF")) body.remove_prefix(3);
  if (body.starts_with("\xFF\xFE") || body.starts_with("\xFE\xFF"))
    throw Error("the body is UTF-16").with_hint("send it as UTF-8");
  while (!body.empty()) {
    const std::string_view row = body.substr(0, dialect.row_size(body));
    body.remove_prefix(row.size());
    if (!trim(row).empty()) visit(row);
  }
}

// The input of each cell if the row is a header, and otherwise nothing.
std::vector<size_t> as_header(const TextTable& cells, const Signature& signature) {
  std::vector<size_t> inputs;
  size_t known = 0;
  for (size_t i = 0; i < cells.cell_count(); ++i) {
    inputs.push_back(signature.find(cells.column(i, 0)[0]).value_or(Signature::kUnused));
    known += inputs.back() == Signature::kUnused ? 0 : 1;
  }
  // A value may happen to be a name, but hardly most of them.
  return 2 * known > std::min(cells.cell_count(), signature.inputs().size())
             ? inputs
             : std::vector<size_t>();
}

// Commas, unless a header shows otherwise.
Dialect dialect_of(std::string_view body, const Signature& signature) {
  const char newline = !body.contains('\n') ? '\r' : '\n';
  const std::string_view first = body.substr(0, body.find(newline));
  for (const Dialect other :
       {Dialect{'\t', newline}, Dialect{';', newline, true, DecimalMark::kEither}}) {
    if (!first.contains(other.delimiter) || first.contains(',')) continue;
    TextTable cells;
    other.split(first, cells);
    if (cells.cell_count() > 1 && !as_header(cells, signature).empty()) return other;
  }
  return {.newline = newline};
}

}  // namespace

void read_csv(std::string_view body, InputBuilder& builder) {
  const Dialect dialect = dialect_of(body, builder.signature());
  TextTable cells;
  Tensor values(DataType::kBytes);
  std::optional<std::vector<size_t>> header;
  size_t number = 0;
  builder.expect_rows();
  for_each_row(body, dialect, [&](std::string_view row) {
    cells.clear();
    try {
      dialect.split(row, cells);
    } catch (const Error& error) {
      throw Error("row {}: {}", number, error.what());
    }
    if (!header && !header.emplace(as_header(cells, builder.signature())).empty()) return;
    values.reset(DataType::kBytes);
    for (size_t i = 0; i < cells.cell_count(); ++i) values.add(cells.column(i, 0)[0]);
    header->empty() ? builder.add_unnamed_row(values, {0, values.size()})
                    : builder.add_named_row(*header, values);
    ++number;
  });
}

void read_libsvm(std::string_view body, InputBuilder& builder) {
  if (builder.signature().kind() != Signature::Kind::kLibsvm)
    throw Refusal(415, Error("this model was not trained on libsvm rows"));
  builder.expect_rows();
  for_each_row(body, {.quotes = false}, [&](std::string_view row) {
    if (trim(row).starts_with('#')) return;
    builder.in_row(0).add(trim(row));
    builder.end_row();
  });
}

void read_npy(std::string_view body, InputBuilder& builder) {
  const Array array("", body, nullptr);
  const Signature& signature = builder.signature();
  const bool is_direct =
      signature.has_one_tensor() && signature.inputs()[0].type == DataType::kFp32;
  Tensor texts(DataType::kBytes);
  Tensor& values = is_direct ? builder.whole(0) : texts;
  values.shape = array.shape();
  values.shape.insert(values.shape.begin(), array.rows());
  if (is_direct)
    return array.read({0, array.rows()},
                      reinterpret_cast<float*>(values.extend(array.rows() * array.width()).data()));

  // As text, a 64-bit id keeps every digit.
  for (size_t i = 0; i < array.rows() * array.width(); ++i) {
    const std::string text = array.spell(i / array.width(), i % array.width());
    values.add(text.ends_with("nan") ? "" : text);
  }
  builder.add_unnamed(values);
}

}  // namespace fitmill

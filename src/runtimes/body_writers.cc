#include <fmt/ranges.h>

#include "fitmill/base/json.h"
#include "fitmill/data/csv_cells.h"
#include "fitmill/runtimes/bodies.h"

namespace fitmill {
namespace {

// Writes the values from `item` on in this shape, and moves `item` past them.
void write_nested(const Tensor& tensor, std::span<const int64_t> shape, size_t& item,
                  std::string& out) {
  if (shape.empty())
    return tensor.type() == DataType::kBytes ? write_json_text(tensor.text(item++), out)
                                             : tensor.spell(item++, out);
  out += '[';
  for (int64_t i = 0; i < shape[0]; ++i) {
    if (i > 0) out += ',';
    write_nested(tensor, shape.subspan(1), item, out);
  }
  out += ']';
}

void write_named(std::span<const TensorSpec> specs, const auto& write_one, std::string& out) {
  if (specs.size() == 1) return write_one(0);
  for (size_t i = 0; i < specs.size(); ++i) {
    out += i == 0 ? '{' : ',';
    write_json_text(specs[i].name, out);
    out += ':';
    write_one(i);
  }
  out += '}';
}

// Each with a comma after it.
void write_cells(const Tensor& tensor, Range items, CsvCells& cells, std::string& out) {
  for (size_t item = items.begin; item < items.end; ++item) {
    if (tensor.type() == DataType::kBytes) {
      cells.add(tensor.text(item), out);
    } else {
      tensor.spell(item, out);
      out += ',';
    }
  }
}

}  // namespace

Range row_of(const Tensor& tensor, size_t rows, size_t row) {
  if (rows != 1 && (tensor.shape.empty() || std::cmp_not_equal(tensor.shape[0], rows))) {
    throw Refusal(
        406, Error("an output has the shape {}, which is not one for each of {} rows", tensor.shape,
                   rows)
                 .with_hint("ask for it by the Open Inference Protocol, or send `inputs`"));
  }
  return nth_part(tensor.size(), rows, row);
}

void write_json_text(std::string_view text, std::string& out) { out += json_text(text); }

void write_json(const Tensor& tensor, std::string& out) {
  size_t item = 0;
  write_nested(tensor, tensor.shape, item, out);
}

void write_flat_json(const Tensor& tensor, std::string& out) {
  size_t item = 0;
  write_nested(tensor, std::array{static_cast<int64_t>(tensor.size())}, item, out);
}

void write_json_rows(std::span<const TensorSpec> specs, const Call& call, char separator,
                     std::string& out) {
  for (size_t row = 0; row < call.rows; ++row) {
    if (row > 0) out += separator;
    const auto write_one = [&](size_t output) {
      const Tensor& tensor = call.outputs[output];
      size_t item = row_of(tensor, call.rows, row).begin;
      const bool has_rows = !tensor.shape.empty() && std::cmp_equal(tensor.shape[0], call.rows);
      write_nested(tensor, std::span(tensor.shape).subspan(has_rows ? 1 : 0), item, out);
    };
    write_named(specs, write_one, out);
  }
}

void write_json_columns(std::span<const TensorSpec> specs, std::span<const Tensor> tensors,
                        std::string& out) {
  write_named(specs, [&](size_t i) { write_json(tensors[i], out); }, out);
}

void write_csv(const Call& call, std::string& out) {
  CsvCells cells(/*verbatim=*/false);
  for (size_t row = 0; row < call.rows; ++row) {
    for (const Tensor& tensor : call.outputs)
      write_cells(tensor, row_of(tensor, call.rows, row), cells, out);
    if (out.ends_with(',')) out.pop_back();
    out += '\n';
  }
}

void write_npy(const Call& call, std::string& out) {
  if (call.outputs.size() == 1) return write_npy(call.outputs[0], out);
  const bool is_narrow = std::ranges::all_of(
      call.outputs, [](const Tensor& one) { return one.type() == DataType::kFp32; });
  Tensor matrix(is_narrow ? DataType::kFp32 : DataType::kFp64);
  for (size_t row = 0; row < call.rows; ++row) {
    for (const Tensor& tensor : call.outputs) {
      if (tensor.type() == DataType::kBytes) return write_npy(tensor, out);
      matrix.append(tensor, row_of(tensor, call.rows, row));
    }
  }
  matrix.shape = {static_cast<int64_t>(call.rows),
                  static_cast<int64_t>(matrix.size() / std::max<size_t>(call.rows, 1))};
  write_npy(matrix, out);
}

void write_npy(const Tensor& tensor, std::string& out) {
  constexpr size_t kAlignment = 64;
  if (tensor.type() == DataType::kBytes)
    throw Refusal(406, Error("an output is text, which npy is not used for"));
  const char kind = lowercase(name_of(tensor.type()))[0];
  std::string header = fmt::format(
      "{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{}), }}", kind,
      item_size(tensor.type()), fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
  const std::string_view start("\x93NUMPY\x01\x00", 8);
  header.resize(round_up(start.size() + 2 + header.size() + 1, kAlignment) - start.size() - 2, ' ');
  header.back() = '\n';
  out.append(start).append(
      {static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)});
  out.append(header).append(tensor.bytes());
}

}  // namespace fitmill

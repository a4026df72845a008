#include "fitmill/runtimes/input_builder.h"

#include <fmt/ranges.h>

namespace fitmill {
namespace {

bool fits(std::span<const int64_t> shape, std::span<const int64_t> expected) {
  return std::ranges::equal(shape, expected, [](int64_t a, int64_t b) { return a == b || b < 0; });
}

// Whether the same values in these shapes can only mean the same. [3, 32, 32] is not [32, 32, 3].
bool is_reshaping_safe(std::span<const int64_t> a, std::span<const int64_t> b) {
  const auto squeezed = [](std::span<const int64_t> shape) {
    Shape lengths(shape.begin(), shape.end());
    std::erase(lengths, 1);
    return lengths;
  };
  return item_count(a) == item_count(b) &&
         (squeezed(a).size() <= 1 || squeezed(b).size() <= 1 || squeezed(a) == squeezed(b));
}

void check_size(size_t rows, size_t inputs) {
  if (rows > kMostRows || rows * inputs > kMostCells) {
    throw Refusal(413, Error("a request may have {} rows at most",
                             with_commas(std::min(kMostRows, kMostCells / inputs))));
  }
}

}  // namespace

InputBuilder::InputBuilder(const Signature& signature, Call& call)
    : signature_(signature), call_(call), forms_(signature.inputs().size()) {
  call.rows = 0;
  call.failure = nullptr;
  call.inputs.resize(forms_.size());
  for (size_t i = 0; i < forms_.size(); ++i)
    call.inputs[i].reset(signature.kind() == Signature::Kind::kTensors ? signature.inputs()[i].type
                                                                       : DataType::kBytes);
}

Tensor& InputBuilder::claim(size_t input, Form form) {
  if (std::exchange(forms_[input], form) != Form::kAbsent)
    throw locate(Error("it is given twice"), input);
  return call_.inputs[input];
}

Tensor& InputBuilder::in_row(size_t input) {
  is_by_row_ = true;
  if (forms_[input] != Form::kByRow) claim(input, Form::kByRow).shape.assign(1, 0);
  Tensor& tensor = call_.inputs[input];
  if (std::cmp_greater(++tensor.shape[0], call_.rows + 1))
    throw locate(Error("it is given twice"), input);
  ++given_in_row_;
  return tensor;
}

void InputBuilder::add_missing(size_t input) {
  if (!signature_.inputs()[input].is_optional) {
    const Error error("it is absent");
    throw locate(
        signature_.kind() != Signature::Kind::kCells
            ? error
            : Error(error).with_hint("training always had it; send null if it is really missing"),
        input);
  }
  (is_by_row_ ? in_row(input) : shared(input)).add("");
}

void InputBuilder::end_row() {
  is_by_row_ = true;
  if (given_in_row_ == 0 && !has_shared_)
    throw Error("row {}: it has none of the model's fields", call_.rows);
  for (size_t input = 0; input < forms_.size(); ++input) {
    if (forms_[input] == Form::kShared) continue;
    const Tensor& tensor = call_.inputs[input];
    if (forms_[input] == Form::kAbsent || std::cmp_equal(tensor.shape[0], call_.rows))
      add_missing(input);
    if (signature_.kind() != Signature::Kind::kTensors && tensor.size() != call_.rows + 1)
      throw locate(Error("expected one value"), input);
  }
  given_in_row_ = 0;
  check_size(++call_.rows, forms_.size());
}

const std::vector<size_t>* InputBuilder::order_for(size_t width) const {
  for (const std::vector<size_t>& order : signature_.orders()) {
    size_t total = 0;
    for (const size_t input : order)
      total +=
          input == Signature::kUnused ? 1 : signature_.inputs()[input].row_size().value_or(width);
    if (total == width) return &order;
  }
  return nullptr;
}

void InputBuilder::add_to_row(size_t input, const Tensor& values, Range items) {
  Tensor& tensor = in_row(input);
  const bool may_be_boolean =
      respells_booleans_ && items.size() == 1 && values.type() == DataType::kBytes;
  if (const auto text = may_be_boolean ? values.text(items.begin) : "";
      text == "true" || text == "false")
    return tensor.add(signature_.inputs()[input].booleans[text == "true" ? 1 : 0]);
  try {
    tensor.append(values, items);
  } catch (const Error& error) {
    throw locate(error, input);
  }
  if (signature_.inputs()[input].shape.size() <= 1) return;
  if (tensor.shape.size() == 1) tensor.shape.push_back(items.size());
  if (item_count(std::span(tensor.shape).subspan(1)) != items.size())
    throw locate(Error("it has {} values, unlike the rows before it", items.size()), input);
}

void InputBuilder::add_unnamed_row(const Tensor& values, Range items) {
  const std::vector<size_t>* const order = order_for(items.size());
  if (order == nullptr) {
    std::vector<std::string> names;
    size_t width = 0;
    for (const size_t input : signature_.orders().back()) {
      names.push_back(signature_.inputs()[input].name);
      width += signature_.inputs()[input].row_size().value_or(1);
    }
    throw Error("row {}: expected {} values, for {}, got {}", call_.rows, width, quote_some(names),
                items.size());
  }
  for (size_t at = items.begin; const size_t input : *order) {
    const size_t size = input == Signature::kUnused
                            ? 1
                            : signature_.inputs()[input].row_size().value_or(items.size());
    at += size;
    if (input != Signature::kUnused) add_to_row(input, values, {at - size, at});
  }
  end_row();
}

void InputBuilder::add_named_row(std::span<const size_t> inputs, const Tensor& values) {
  if (values.size() != inputs.size())
    throw Error("row {}: expected {} values, as the header has, got {}", call_.rows, inputs.size(),
                values.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] != Signature::kUnused) add_to_row(inputs[i], values, {i, i + 1});
  }
  end_row();
}

Tensor& InputBuilder::whole(size_t input) { return claim(input, Form::kWhole); }

Tensor& InputBuilder::shared(size_t input) {
  has_shared_ = true;
  return claim(input, Form::kShared);
}

void InputBuilder::add_unnamed(const Tensor& values) {
  if (signature_.has_one_tensor()) {
    Tensor& tensor = whole(0);
    tensor.shape = values.shape;
    try {
      return tensor.append(values, {0, values.size()});
    } catch (const Error& error) {
      throw locate(error, 0);
    }
  }
  // A flat list is one row, unless a row is one value.
  expect_rows();
  const bool is_one_row =
      values.shape.size() <= 1 && (order_for(1) == nullptr || values.shape.empty());
  const size_t rows = is_one_row ? 1 : values.shape[0];
  for (size_t row = 0; row < rows; ++row)
    add_unnamed_row(values, nth_part(values.size(), rows, row));
}

// Gives an input the shape that the model expects, with rows first.
void InputBuilder::conform(size_t input) {
  Shape& shape = call_.inputs[input].shape;
  const TensorSpec& spec = signature_.inputs()[input];
  if (item_count(shape) != call_.inputs[input].size()) throw Error("its lists differ in length");
  const bool may_be_rows = forms_[input] != Form::kShared && !shape.empty();
  if (spec.shape.empty() || (shape.size() == 1 && spec.shape.size() == 1 && may_be_rows)) return;
  const auto expected = std::span(spec.shape).subspan(1);
  const auto take = [&](int64_t rows, std::span<const int64_t> row) {
    const bool is_exact = fits(row, expected);
    if (!is_exact && (!spec.row_size() || !is_reshaping_safe(row, expected))) return false;
    Shape taken{rows};
    std::ranges::copy(is_exact ? row : expected, std::back_inserter(taken));
    shape = std::move(taken);
    return true;
  };
  if (may_be_rows &&
      (shape == Shape{0} ? take(0, expected) : take(shape[0], std::span(shape).subspan(1))))
    return;
  if (forms_[input] != Form::kByRow && take(1, shape)) return;
  throw Error("expected the shape {}, got {}", spec.shape, shape);
}

void InputBuilder::share_out(size_t input) {
  Tensor& tensor = call_.inputs[input];
  if (signature_.kind() == Signature::Kind::kCells || tensor.shape.empty()) return;
  constexpr size_t kMostBytes = size_t{256} << 20;
  if ((tensor.bytes().size() + tensor.texts().text().size()) * call_.rows > kMostBytes)
    throw Refusal(413, Error("the context is too large to repeat for each row"));
  const Tensor one = tensor;
  tensor.reset(one.type());
  for (size_t row = 0; row < call_.rows; ++row) tensor.append(one, {0, one.size()});
  tensor.shape = one.shape;
  tensor.shape[0] = call_.rows;
}

void InputBuilder::finish() {
  const bool is_table = signature_.kind() != Signature::Kind::kTensors;
  std::optional<size_t> rows;
  if (is_by_row_) rows = call_.rows;
  if (!rows && std::ranges::count(forms_, Form::kAbsent) == std::ssize(forms_))
    throw Error("the request has none of the model's fields");
  is_by_row_ = false;
  for (size_t input = 0; input < forms_.size() && rows != 0; ++input) {
    if (forms_[input] == Form::kAbsent) add_missing(input);
    if (is_table && forms_[input] == Form::kByRow) continue;
    const Shape& shape = call_.inputs[input].shape;
    if (shape.empty()) forms_[input] = Form::kShared;
    try {
      if (!is_table || !shape.empty()) conform(input);
      if (forms_[input] == Form::kShared || shape.empty()) continue;
      // An ONNX input need not have rows.
      if (is_table && rows && std::cmp_not_equal(shape[0], *rows))
        throw Error("it has {} rows, and another field has {}", shape[0], *rows);
      rows = rows.value_or(shape[0]);
    } catch (const Error& error) {
      throw locate(error, input);
    }
  }
  call_.rows = rows.value_or(1);
  check_size(call_.rows, forms_.size());
  for (size_t input = 0; input < forms_.size() && call_.rows > 0; ++input) {
    if (forms_[input] == Form::kShared) share_out(input);
  }
}

Error InputBuilder::locate(const Error& error, size_t input) const {
  const Tensor& tensor = call_.inputs[input];
  const TensorSpec& spec = signature_.inputs()[input];
  std::string row;
  if (is_by_row_) {
    row = fmt::format("row {}: ", call_.rows);
  } else if (!tensor.shape.empty() && tensor.shape[0] < 0) {
    row = fmt::format("row {}: ", ~tensor.shape[0]);
  }
  return Error("{}field {}: {}", row, quote(spec.name), error.what());
}

}  // namespace fitmill

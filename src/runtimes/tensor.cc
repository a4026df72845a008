#include "fitmill/runtimes/tensor.h"

#include <fmt/compile.h>

#include <cmath>

namespace fitmill {
namespace {

using Half = _Float16;

constexpr std::array<std::string_view, 13> kTypeNames{"BOOL", "UINT8", "UINT16", "UINT32", "UINT64",
                                                      "INT8", "INT16", "INT32",  "INT64",  "FP16",
                                                      "FP32", "FP64",  "BYTES"};

// Calls `visit` with a value of a type other than kBytes.
template <class Visit>
auto with_type(DataType type, const Visit& visit) {
  switch (type) {
    case DataType::kBool:
    case DataType::kUint8:
      return visit(uint8_t{});
    case DataType::kUint16:
      return visit(uint16_t{});
    case DataType::kUint32:
      return visit(uint32_t{});
    case DataType::kUint64:
      return visit(uint64_t{});
    case DataType::kInt8:
      return visit(int8_t{});
    case DataType::kInt16:
      return visit(int16_t{});
    case DataType::kInt32:
      return visit(int32_t{});
    case DataType::kInt64:
      return visit(int64_t{});
    case DataType::kFp16:
      return visit(Half{});
    case DataType::kFp64:
      return visit(double{});
    default:
      return visit(float{});
  }
}

// Halves are read and written as floats.
template <class T>
using Wide = std::conditional_t<std::is_same_v<T, Half>, float, T>;

template <class T>
Wide<T> item_of(std::string_view bytes, size_t item) {
  T value{};
  std::memcpy(&value, &bytes[item * sizeof(T)], sizeof(T));
  return value;
}

template <class T>
std::optional<T> read_item(std::string_view text) {
  if constexpr (std::is_integral_v<T>) {
    return parse<T>(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text);
  } else {
    const auto value = text.empty() ? NAN : parse<double>(text);
    const auto narrow = static_cast<T>(value.value_or(0));
    if (!value || (std::isinf(static_cast<double>(narrow)) && !std::isinf(*value)))
      return std::nullopt;
    return narrow;
  }
}

}  // namespace

std::string_view name_of(DataType type) { return kTypeNames.at(static_cast<size_t>(type)); }

DataType data_type_named(std::string_view name) {
  const auto* const found = std::ranges::find(kTypeNames, name);
  if (found == kTypeNames.end()) throw Error("there is no datatype {}", quote(name));
  return static_cast<DataType>(found - kTypeNames.begin());
}

size_t item_size(DataType type) {
  constexpr std::array<uint8_t, kTypeNames.size()> kSizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 0};
  return kSizes[static_cast<size_t>(type)];
}

std::optional<size_t> item_count(std::span<const int64_t> shape) {
  constexpr int64_t kMost = int64_t{1} << 31;
  int64_t count = 1;
  for (const int64_t length : shape) {
    if (length < 0 || length > kMost || count * length > kMost) return std::nullopt;
    count *= length;
  }
  return count;
}

void Tensor::reset(DataType type) {
  type_ = type;
  shape.clear();
  bytes_.clear();
  texts_.clear();
}

size_t Tensor::size() const {
  return type_ == DataType::kBytes ? texts_.cell_count() : bytes_.size() / item_size(type_);
}

void Tensor::add_number(std::string_view text) {
  text = trim(text);
  if (equal_ignoring_case(text, "true")) text = "1";
  if (equal_ignoring_case(text, "false")) text = "0";
  with_type(type_, [&]<class T>(T /*example*/) {
    const auto value = read_item<T>(text);
    if (!value || (type_ == DataType::kBool && *value > 1))
      throw Error("expected a value of the type {}, got {}", name_of(type_),
                  text.empty() ? "none" : quote(text));
    std::memcpy(extend(1).data(), &*value, sizeof(T));
  });
}

void Tensor::append(const Tensor& other, Range items) {
  if (const size_t size = item_size(type_); other.type_ == type_ && size > 0) {
    std::ranges::copy(other.bytes().substr(items.begin * size, items.size() * size),
                      extend(items.size()).begin());
    return;
  }
  std::string text;
  for (size_t item = items.begin; item < items.end; ++item) {
    text.clear();
    if (!is_floating(other.type_) || !std::isnan(other.number(item))) other.spell(item, text);
    add(text);
  }
}

std::span<char> Tensor::extend(size_t count) {
  const size_t start = bytes_.size();
  bytes_.resize(start + count * item_size(type_));
  return std::span(bytes_).subspan(start);
}

void Tensor::spell(size_t item, std::string& out) const {
  if (type_ == DataType::kBytes) {
    out += text(item);
  } else if (type_ == DataType::kBool) {
    out += bytes_[item] != 0 ? "true" : "false";
  } else if (const double value = number(item); !std::isfinite(value)) {
    out += value < 0 ? "-" : "";
    out += std::isnan(value) ? "NaN" : "Infinity";
  } else {
    with_type(type_, [&]<class T>(T /*example*/) {
      std::array<char, 32> digits{};
      out.append(digits.data(),
                 fmt::format_to(digits.data(), FMT_COMPILE("{}"), item_of<T>(bytes(), item)));
    });
  }
}

double Tensor::number(size_t item) const {
  return with_type(type_,
                   [&]<class T>(T /*example*/) -> double { return item_of<T>(bytes(), item); });
}

std::string_view Tensor::text(size_t item) const {
  const auto& starts = texts_.starts;
  return texts_.text().substr(starts[item], starts[item + 1] - starts[item] - 1);
}

}  // namespace fitmill

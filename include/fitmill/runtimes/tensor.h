#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fitmill/base/range.h"
#include "fitmill/features/raw_rows.h"

namespace fitmill {

/// Those of the Open Inference Protocol.
enum class DataType : uint8_t {
  kBool,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFp16,
  kFp32,
  kFp64,
  kBytes,
};

/// Such as `FP32`.
std::string_view name_of(DataType type);
/// Throws if there is none such.
DataType data_type_named(std::string_view name);
/// 0 for kBytes.
size_t item_size(DataType type);
constexpr bool is_floating(DataType type) {
  return type >= DataType::kFp16 && type <= DataType::kFp64;
}

using Shape = std::vector<int64_t>;

/// The product of some dimensions, or nothing if one is negative or it is absurdly large.
std::optional<size_t> item_count(std::span<const int64_t> shape);

/// Values of one type, in C's order. Reuse one, to reuse its memory.
class Tensor {
 public:
  explicit Tensor(DataType type = DataType::kFp32) : type_(type) {}

  /// Leaves no value and no shape.
  void reset(DataType type);

  [[nodiscard]] DataType type() const { return type_; }
  [[nodiscard]] size_t size() const;

  /// Adds the value that `text` spells. Empty text is NaN. Throws unless it is one of this type.
  void add(std::string_view text) {
    type_ == DataType::kBytes ? texts_.add(text) : add_number(text);
  }

  /// Adds some of another's values, which must be exact in this type unless both are floating.
  /// As text, NaN is empty.
  void append(const Tensor& other, Range items);

  /// Makes room for more values of a type other than kBytes, and returns it to be written.
  std::span<char> extend(size_t count);

  /// Appends a value as it is written in JSON, or a text as it is.
  void spell(size_t item, std::string& out) const;

  /// For a type other than kBytes.
  [[nodiscard]] double number(size_t item) const;
  [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }
  [[nodiscard]] std::span<const float> floats() const {
    return {reinterpret_cast<const float*>(bytes_.data()), bytes_.size() / sizeof(float)};
  }

  /// For kBytes.
  [[nodiscard]] std::string_view text(size_t item) const;
  [[nodiscard]] const TextTable& texts() const { return texts_; }

  Shape shape;

 private:
  void add_number(std::string_view text);

  DataType type_;
  Buffer<char> bytes_;
  TextTable texts_;
};

}  // namespace fitmill

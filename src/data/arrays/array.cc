#include "data/arrays/array.h"

#include <hwy/base.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <regex>

#include "fitmill/features/encoding.h"

namespace fitmill {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr size_t kLongestNpyHeader = 1024;

std::string_view idx_type(char code) {
  static const std::map<char, std::string_view> types{{0x08, "u1"}, {0x09, "i1"}, {0x0b, "i2"},
                                                      {0x0c, "i4"}, {0x0d, "f4"}, {0x0e, "f8"}};
  return types.contains(code) ? types.at(code) : "";
}

std::string_view take(std::string_view& bytes, size_t count) {
  if (count > bytes.size()) throw Error("the array is cut short");
  const std::string_view first = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return first;
}

template <class T, bool kSwaps>
T load(const char* values, size_t index) {
  std::array<char, sizeof(T)> bytes{};
  std::memcpy(bytes.data(), values + index * sizeof(T), sizeof(T));
  if constexpr (kSwaps) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

template <class T, bool kSwaps>
T take_number(std::string_view& bytes) {
  return load<T, kSwaps>(std::to_address(take(bytes, sizeof(T)).begin()), 0);
}

std::string npy_field(const std::string& header, const char* name, const std::regex& pattern) {
  std::smatch match;
  if (!std::regex_search(header, match, pattern))
    throw Error("the array's header has no sound {}", name);
  return match[1];
}

}  // namespace

bool Array::recognises(std::string_view head) {
  return head.starts_with(kNpyMagic) ||
         (head.size() >= 4 && head.starts_with("\0\0"sv) && !idx_type(head[2]).empty());
}

Array::Array(std::string name, std::string_view bytes, std::shared_ptr<const void> owner)
    : name_(std::move(name)), owner_(std::move(owner)), values_(bytes) {
  if (!recognises(bytes)) throw Error("this is no npy or IDX array");
  const auto shape = bytes.starts_with(kNpyMagic) ? read_npy_header() : read_idx_header();
  rows_ = shape.empty() ? 1 : shape[0];
  if (!shape.empty()) shape_.assign(shape.begin() + 1, shape.end());
  width_ = size_of(shape_);
  with_loader([&](const auto& /*load*/) {});

  const size_t row_bytes = width_ * (type_[1] - '0');
  if (values_.size() / row_bytes != rows_ || values_.size() % row_bytes != 0) {
    throw Error("the array should have {} rows of {} bytes, and has {} bytes", with_commas(rows_),
                with_commas(row_bytes), with_commas(values_.size()))
        .with_hint("it was cut short or added to: save or copy it again");
  }
  for (size_t i = 0; is_fortran_ && i < width_; ++i) {
    size_t place = 0;
    size_t rest = i;
    for (size_t axis = shape_.size(); axis-- > 0; rest /= shape_[axis])
      place = place * shape_[axis] + rest % shape_[axis];
    places_.push_back(place * rows_);
  }
}

std::vector<int64_t> Array::read_npy_header() {
  static const std::regex kType(R"('descr': *(\[|'[^']+))");
  static const std::regex kOrder("'fortran_order': *(True|False)");
  static const std::regex kShape(R"('shape': *\(([\d, L]*)\))");
  const bool is_version_1 = take(values_, kNpyMagic.size() + 2)[kNpyMagic.size()] == 1;
  const size_t length =
      is_version_1 ? take_number<uint16_t, false>(values_) : take_number<uint32_t, false>(values_);
  const std::string header(take(values_, length).substr(0, kLongestNpyHeader));
  const std::string type = npy_field(header, "descr", kType);
  if (type == "[")
    throw Error("this array is of records")
        .with_hint("save its fields as the arrays of an npz file, or as CSV");
  is_big_endian_ = type[1] == '>';
  type_ = type.substr(2);
  is_fortran_ = npy_field(header, "fortran_order", kOrder) == "True";

  std::vector<int64_t> shape;
  for (const std::string& text : split(npy_field(header, "shape", kShape), ',')) {
    // Python 2 ended long integers in L.
    if (!text.empty()) shape.push_back(parse<int64_t>(text.substr(0, text.find('L'))).value_or(-1));
  }
  return shape;
}

std::vector<int64_t> Array::read_idx_header() {
  const std::string_view magic = take(values_, 4);
  type_ = idx_type(magic[2]);
  std::vector<int64_t> shape(static_cast<uint8_t>(magic[3]));
  for (int64_t& length : shape) length = take_number<uint32_t, true>(values_);
  return shape;
}

// Calls `visit` with a function from a value's index to the value.
template <class Visit>
void Array::with_loader(const Visit& visit) const {
  const auto is = [&]<class T>(std::string_view type, T /*example*/) {
    if (type != type_) return false;
    const auto loader = [values = values_.data()]<bool kSwaps>(std::bool_constant<kSwaps>) {
      return [values](size_t index) {
        if constexpr (std::is_same_v<T, hwy::float16_t>) {
          return hwy::F32FromF16(hwy::BitCastScalar<T>(load<uint16_t, kSwaps>(values, index)));
        } else {
          return load<T, kSwaps>(values, index);
        }
      };
    };
    is_big_endian_ && sizeof(T) > 1 ? visit(loader(std::true_type()))
                                    : visit(loader(std::false_type()));
    return true;
  };
  if (is("f4", float{}) || is("u1", uint8_t{}) || is("f8", double{}) || is("i8", int64_t{}) ||
      is("i4", int32_t{}) || is("i2", int16_t{}) || is("i1", int8_t{}) || is("b1", uint8_t{}) ||
      is("u2", uint16_t{}) || is("u4", uint32_t{}) || is("u8", uint64_t{}) ||
      is("f2", hwy::float16_t{})) {
    return;
  }
  throw Error("the array's values are of the type {}", quote(type_))
      .with_hint("save an array of real numbers, integers or booleans");
}

void Array::read(Range rows, float* out) const {
  const size_t width = width_;
  with_loader([&](const auto value_at) {
    if (!is_fortran_) {
      const size_t first = rows.begin * width;
      for (size_t i = 0, count = rows.size() * width; i < count; ++i) out[i] = value_at(first + i);
      return;
    }
    for (size_t i = 0; i < width; ++i) {
      for (size_t row = 0; row < rows.size(); ++row)
        out[row * width + i] = value_at(places_[i] + rows.begin + row);
    }
  });
}

std::string Array::spell(size_t row, size_t place) const {
  const size_t index = is_fortran_ ? places_[place] + row : row * width_ + place;
  std::string text;
  with_loader([&](const auto value_at) { text = fmt::to_string(+value_at(index)); });
  return text;
}

}  // namespace fitmill

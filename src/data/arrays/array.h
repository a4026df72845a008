#pragma once
#include <cstdint>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "fitmill/base/range.h"

namespace fitmill {

/// An array of numbers in the npy or the IDX format. Its first dimension counts its rows.
class Array {
 public:
  /// Whether a file that starts with these bytes is meant as one.
  static bool recognises(std::string_view head);

  /// `owner` keeps `bytes` alive. Throws unless they are one whole array of a type that we read.
  Array(std::string name, std::string_view bytes, std::shared_ptr<const void> owner);

  /// Its name in an npz file, and else empty.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] uint64_t rows() const { return rows_; }
  /// NumPy's name for its type, such as `f4`.
  [[nodiscard]] const std::string& type() const { return type_; }
  /// A row's dimensions.
  [[nodiscard]] const std::vector<int64_t>& shape() const { return shape_; }
  /// Values in a row.
  [[nodiscard]] size_t width() const { return width_; }

  /// Writes the values of some rows, in C's order.
  void read(Range rows, float* out) const;

  /// One of a row's values as text, with every digit.
  [[nodiscard]] std::string spell(size_t row, size_t place = 0) const;

 private:
  std::vector<int64_t> read_npy_header();
  std::vector<int64_t> read_idx_header();
  template <class Visit>
  void with_loader(const Visit& visit) const;

  std::string name_;
  std::shared_ptr<const void> owner_;
  std::string_view values_;
  std::string type_;
  bool is_big_endian_ = true;
  uint64_t rows_ = 0;
  std::vector<int64_t> shape_;
  size_t width_ = 0;
  bool is_fortran_ = false;
  /// In Fortran's order, how far each value of a row is from its first.
  std::vector<size_t> places_;
};

}  // namespace fitmill

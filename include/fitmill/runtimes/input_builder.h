#pragma once

#include <string_view>
#include <vector>

#include "fitmill/runtimes/runtime.h"

namespace fitmill {

/// The most rows, and the most rows times inputs, in one call.
inline constexpr size_t kMostRows = 100'000;
inline constexpr size_t kMostCells = size_t{1} << 25;

/// Fills a call's inputs from any layout of request, and checks them against the signature. Its
/// errors name the row, counted from 0, and the field.
class InputBuilder {
 public:
  InputBuilder(const Signature& signature, Call& call);

  [[nodiscard]] const Signature& signature() const { return signature_; }

  /// Row by row: where to add an input's values for the present row. Its shape's first dimension is
  /// kept here.
  Tensor& in_row(size_t input);
  void end_row();
  /// Says that rows come one by one, even if none does.
  void expect_rows() { is_by_row_ = true; }

  /// What to read values by whose inputs are not known yet. Its booleans are respelled for each.
  [[nodiscard]] const TensorSpec& unnamed_spec() {
    static const TensorSpec kSpec{.booleans = {"false", "true"}};
    respells_booleans_ = true;
    return kSpec;
  }

  /// A row whose values have no names.
  void add_unnamed_row(const Tensor& values, Range items);

  /// A row with a value for each of `inputs`, some of which may be unused.
  void add_named_row(std::span<const size_t> inputs, const Tensor& values);

  /// Where to put all of an input, with its shape. A lone value is shared by all rows.
  Tensor& whole(size_t input);
  /// Where to put the one row of an input that all rows share.
  Tensor& shared(size_t input);

  /// All rows at once, with no names.
  void add_unnamed(const Tensor& values);

  void finish();

  /// `error`, placed at an input and, if rows come one by one, at the present row. While a whole
  /// input is being read, its first dimension may hold the complement of the row's number.
  [[nodiscard]] Error locate(const Error& error, size_t input) const;

 private:
  enum class Form : uint8_t { kAbsent, kByRow, kWhole, kShared };

  Tensor& claim(size_t input, Form form);
  [[nodiscard]] const std::vector<size_t>* order_for(size_t width) const;
  void add_to_row(size_t input, const Tensor& values, Range items);
  void add_missing(size_t input);
  void conform(size_t input);
  void share_out(size_t input);

  const Signature& signature_;
  Call& call_;
  std::vector<Form> forms_;
  bool is_by_row_ = false;
  bool respells_booleans_ = false;
  bool has_shared_ = false;
  size_t given_in_row_ = 0;
};

}  // namespace fitmill

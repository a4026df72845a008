#pragma once

#include <span>
#include <string>
#include <string_view>

#include "fitmill/data/csv_cells.h"
#include "fitmill/runtimes/input_builder.h"

// The formats in which rows come to a model, and predictions leave it. Errors blame the body.
namespace fitmill {

// Each reader leaves `builder` to be finished.

/// With a header if its first row names inputs.
void read_csv(std::string_view body, InputBuilder& builder);
void read_libsvm(std::string_view body, InputBuilder& builder);
/// Never unpickles.
void read_npy(std::string_view body, InputBuilder& builder);

void write_json_text(std::string_view text, std::string& out);

/// As nested lists.
void write_json(const Tensor& tensor, std::string& out);
/// As one list.
void write_flat_json(const Tensor& tensor, std::string& out);

/// Each row's outputs: the values of the only one, or else an object of them by name.
void write_json_rows(std::span<const TensorSpec> specs, const Call& call, char separator,
                     std::string& out);
/// The only tensor, or else an object of them by name.
void write_json_columns(std::span<const TensorSpec> specs, std::span<const Tensor> tensors,
                        std::string& out);

/// With no header.
void write_csv(const Call& call, std::string& out);

/// The only output as it is, or else a matrix of them side by side.
void write_npy(const Call& call, std::string& out);
void write_npy(const Tensor& tensor, std::string& out);

/// A tensor's values for one of `rows`. Throws unless it has that many.
Range row_of(const Tensor& tensor, size_t rows, size_t row);

}  // namespace fitmill

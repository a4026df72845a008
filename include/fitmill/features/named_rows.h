#pragma once

#include <span>
#include <string>
#include <vector>

#include "fitmill/base/range.h"
#include "fitmill/features/encoder.h"

/// Encodes `some` of the rows that a program holds in memory, as their text in a file would be.
namespace fitmill {

struct SparseEntry {
  uint64_t id;
  float value;
  /// For a model that was trained on libffm files.
  uint32_t field = 0;
};

using SparseRow = std::vector<SparseEntry>;

/// Each row has a cell for each of `columns`, which are bound by name. Throws if one is absent.
void encode_named_rows(const Encoder& encoder, std::span<const std::string> columns,
                       std::span<const std::vector<std::string>> rows, Range some, Batch& out);

/// `values` holds each row's in turn.
void encode_array_rows(const Encoder& encoder, std::span<const float> values, Range some,
                       Batch& out);

void encode_sparse_rows(const Encoder& encoder, std::span<const SparseRow> rows, Range some,
                        Batch& out);

}  // namespace fitmill

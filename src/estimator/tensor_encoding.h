#pragma once

#include "fitmill/data/options.h"
#include "fitmill/estimator/input_fn.h"
#include "fitmill/features/encoder.h"

namespace fitmill {

/// Throws unless the batch has features, and all its tensors have as many rows.
int64_t count_rows(const TensorBatch& batch);

/// An encoding under which files score as such tensors do: arrays for numbers alone, and else a
/// table of the columns `id0`, `id1`, ... and `x0`, `x1`, ...
Encoding encoding_for(const TensorBatch& batch, const DataOptions& options);

enum class Labelled : uint8_t { kNo, kYes };

/// Throws unless the batch suits the encoder, and its labels the heads.
void encode_tensors(const Encoder& encoder, const TensorBatch& batch, Labelled labelled,
                    Batch& out);

}  // namespace fitmill

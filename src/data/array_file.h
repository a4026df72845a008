#pragma once

#include "data/array.h"
#include "fitmill/storage/listing.h"

namespace fitmill {

/// Whether a file is npy, npz or IDX, plain or compressed with gzip.
bool holds_arrays(const FileInfo& file);

/// A plain file is mapped, and any other is unpacked into memory. Also sums the file's bytes.
std::vector<Array> load_arrays(const FileInfo& file, uint64_t& checksum);

}  // namespace fitmill

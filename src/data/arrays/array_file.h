#pragma once

#include "data/arrays/array.h"
#include "fitmill/data/options.h"
#include "fitmill/storage/listing.h"

namespace fitmill {

/// Whether a zip file holds arrays.
bool is_npz(const FileInfo& file);

/// Of an npy, npz or IDX file. Only a plain, local one is mapped rather than read into memory. Also
/// sums the file's bytes.
std::vector<Array> load_arrays(const FileInfo& file, const DataOptions& options,
                               uint64_t& checksum);

}  // namespace fitmill

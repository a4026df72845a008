#pragma once

#include <memory>
#include <span>
#include <vector>

#include "data/text/text_format.h"

namespace fitmill {

/// Finds every row of the files, in parallel, and groups them into chunks, unnumbered. The result
/// does not depend on the number of threads. Also writes a checksum of each file's rows. Throws at
/// a row that never ends.
std::vector<Chunk> scan_chunks(std::span<const FileInfo> files,
                               std::span<const std::shared_ptr<const TextFormat>> formats,
                               std::span<uint64_t> checksums, ThreadPool& pool);

}  // namespace fitmill

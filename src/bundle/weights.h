#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "fitmill/models/network.h"

namespace fitmill {

class SplitTable;

/// Writes a network's weights into `folder`, and returns the file's name. Throws, leaving no file,
/// if a weight is not finite.
std::string write_weights(const std::filesystem::path& folder, const Network& network,
                          SplitTable* split_table);

/// Points the replica's tensors into the bytes of a weights file, and returns the table in them.
Table attach_weights(std::span<const std::byte> file, const Replica& replica);

/// The index of its table. `file` must outlive it.
KeyIndex index_in(std::span<const std::byte> file);

}  // namespace fitmill

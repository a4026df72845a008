#pragma once
#include <cstdint>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include <string>
#include <string_view>

namespace fitmill {

/// The XXH3 of some bytes, as 16 hexadecimal digits.
std::string checksum_of(std::string_view bytes);

/// Atomically writes a JSON file that holds `value` under `key`, beside its checksum.
void write_checked_json(const std::filesystem::path& path, const char* key,
                        const nlohmann::json& value);

/// That value, or nothing if it does not match its checksum. Throws if the file is no such JSON,
/// or is longer than `limit`.
std::optional<nlohmann::json> read_checked_json(const std::filesystem::path& path, const char* key,
                                                uint64_t limit);

}  // namespace fitmill

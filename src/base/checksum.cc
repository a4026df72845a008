#include "fitmill/base/checksum.h"

#include <fmt/format.h>
#include <xxhash.h>

#include "fitmill/base/file.h"
#include "fitmill/base/json.h"

namespace fitmill {

std::string checksum_of(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

void write_checked_json(const std::filesystem::path& path, const char* key,
                        const nlohmann::json& value) {
  const nlohmann::json file{{"checksum", checksum_of(value.dump())}, {key, value}};
  write_file(path, file.dump(1) + "\n");
}

std::optional<nlohmann::json> read_checked_json(const std::filesystem::path& path, const char* key,
                                                uint64_t limit) {
  const nlohmann::json file = parse_json(File(path).read_all(limit));
  if (file.at("checksum") != checksum_of(file.at(key).dump())) return std::nullopt;
  return std::make_optional(file[key]);
}

}  // namespace fitmill

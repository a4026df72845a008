#include "bundle/safetensors.h"

#include <bit>
#include <cstring>

#include "fitmill/base/error.h"
#include "fitmill/base/json.h"
#include "fitmill/base/memory.h"
#include "fitmill/base/range.h"
#include "fitmill/base/text.h"

namespace fitmill::safetensors {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kLengthBytes = sizeof(uint64_t);

uint64_t size_of(Type type, std::span<const int64_t> shape) {
  uint64_t size = type.size;
  for (const int64_t length : shape) {
    if (__builtin_mul_overflow(size, length, &size)) throw Error("an array's shape is impossible");
  }
  return size;
}

}  // namespace

std::string header_for(std::span<const Entry> entries) {
  nlohmann::json header;
  uint64_t offset = 0;
  for (const auto& [name, type, shape] : entries) {
    const uint64_t end = offset + size_of(type, shape);
    header[name] = {{"dtype", type.name}, {"shape", shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string bytes = std::string(kLengthBytes, '\0') + header.dump();
  bytes.resize(round_up(bytes.size(), kCacheLine), ' ');
  const uint64_t length = bytes.size() - kLengthBytes;
  std::memcpy(bytes.data(), &length, kLengthBytes);
  return bytes;
}

Reader::Reader(std::span<const std::byte> file) {
  uint64_t length = UINT64_MAX;
  if (file.size() >= kLengthBytes) std::memcpy(&length, file.data(), kLengthBytes);
  if (file.size() < kLengthBytes || length > file.size() - kLengthBytes ||
      length % kLengthBytes != 0) {
    throw Error("the weights file has no sound header");
  }
  header_ = parse_json({reinterpret_cast<const char*>(file.data()) + kLengthBytes, length});
  arrays_ = file.subspan(kLengthBytes + length);
}

std::vector<int64_t> Reader::shape_of(const std::string& name) const {
  std::vector<int64_t> shape;
  for (const auto& length : header_.at(name).at("shape")) shape.push_back(count_in(length));
  return shape;
}

std::span<const std::byte> Reader::bytes_of(const std::string& name, Type type) const {
  const auto& entry = header_.at(name);
  const uint64_t begin = count_in(entry.at("data_offsets").at(0));
  const uint64_t end = count_in(entry.at("data_offsets").at(1));
  if (end > arrays_.size()) throw Error("the weights file is cut short");
  const size_t alignment = type.size == 1 ? sizeof(uint64_t) : type.size;
  if (entry.at("dtype") != type.name || begin > end || begin % alignment != 0 ||
      end - begin != size_of(type, shape_of(name))) {
    throw Error("the array {} has the wrong type, size or place", quote(name));
  }
  return arrays_.subspan(begin, end - begin);
}

}  // namespace fitmill::safetensors

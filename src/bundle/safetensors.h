#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

/// The safetensors format: a header's length, a JSON header, and then the arrays, with no gaps.
namespace fitmill::safetensors {

struct Type {
  const char* name;
  size_t size;
};

inline constexpr Type kBytes{"U8", 1};
inline constexpr Type kFloats{"F32", 4};
inline constexpr Type kIntegers{"I64", 8};

struct Entry {
  std::string name;
  Type type;
  std::vector<int64_t> shape;
};

/// What comes before these arrays, padded so that the first starts on a cache line.
std::string header_for(std::span<const Entry> entries);

/// Finds arrays in a file's bytes, which must outlive it. Throws at whatever is out of order.
class Reader {
 public:
  explicit Reader(std::span<const std::byte> file);

  [[nodiscard]] bool has(const std::string& name) const { return header_.contains(name); }
  [[nodiscard]] std::vector<int64_t> shape_of(const std::string& name) const;

  template <class T>
  [[nodiscard]] std::span<const T> read(const std::string& name, Type type) const {
    const auto bytes = bytes_of(name, type);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

 private:
  [[nodiscard]] std::span<const std::byte> bytes_of(const std::string& name, Type type) const;

  nlohmann::json header_;
  std::span<const std::byte> arrays_;
};

}  // namespace fitmill::safetensors

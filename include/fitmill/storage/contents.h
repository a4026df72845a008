#pragma once

#include <memory>
#include <span>

#include "fitmill/base/error.h"
#include "fitmill/base/memory.h"
#include "fitmill/storage/listing.h"

namespace fitmill {

/// The bytes of a file, an object or a copy of one, to be read in any order. Thread-safe.
class Contents {
 public:
  virtual ~Contents() = default;

  [[nodiscard]] virtual uint64_t size() const = 0;

  /// Fills `out`, which must lie within the size.
  virtual void read_at(uint64_t offset, std::span<char> out) const = 0;

  /// Has the system fetch a part that will be read soon.
  virtual void expect(uint64_t /*offset*/, uint64_t /*size*/) const {}

  /// Throws if the file is no longer as it was listed, so that what was read may be a mixture.
  virtual void check_unchanged() const {}

  /// All of it. Only a local file needs no memory for that.
  [[nodiscard]] virtual Mapping map() const;
};

/// `file` is no pipe, unless it has a copy.
std::shared_ptr<const Contents> open_contents(const FileInfo& file);

Error changed_while_read(const std::string& path);

}  // namespace fitmill

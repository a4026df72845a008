#pragma once
#include <functional>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fitmill/base/file.h"
#include "fitmill/data/source.h"

namespace fitmill {

/// Reads some named columns of any chunk of a source, which must outlive it.
class ChunkReader {
 public:
  /// Throws if a file has one of `columns` neither in itself nor, as a partition, in its path.
  ChunkReader(const Source& source, std::span<const std::string> columns, size_t threads);
  ~ChunkReader();
  ChunkReader(const ChunkReader&) = delete;
  ChunkReader& operator=(const ChunkReader&) = delete;

  /// The result is valid until the next call with the same `thread`. Throws at a bad row.
  const RawRows& read(const Chunk& chunk, size_t thread);

  /// Has the system fetch a chunk that will be read soon.
  void expect(const Chunk& chunk, size_t thread);

 private:
  struct Binding;
  struct Scratch;

  const Source& source_;
  /// For each file.
  std::vector<Binding> bindings_;
  std::vector<Scratch> scratch_;
};

/// Calls `visit` with one column of each chunk, on all of the pool's threads at once.
void for_each_chunk(const Source& source, const std::string& column, ThreadPool& pool,
                    const std::function<void(const Chunk&, const RawRows&)>& visit);

}  // namespace fitmill

#pragma once

#include <memory>

#include "fitmill/data/chunk_reader.h"
#include "fitmill/data/source.h"
#include "fitmill/features/encoder.h"

namespace fitmill {

class Cache;

/// A source's chunks, encoded and labelled. The source and the encoder must outlive it.
/// Threads may read different chunks at once.
class Dataset {
 public:
  Dataset(const Source& source, const Encoder& encoder, Targets targets, size_t threads);
  ~Dataset();
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;

  /// Reads from the cache that an earlier run left. If there is none and the rows `will_recur`,
  /// keeps them in a new one.
  void use_cache(const CacheOptions& options, bool will_recur);

  [[nodiscard]] const Source& source() const { return source_; }
  [[nodiscard]] const Targets& targets() const { return targets_; }
  [[nodiscard]] const Layout& layout() const { return encoder_.layout(); }

  /// A rough size of an encoded row.
  [[nodiscard]] size_t bytes_per_row() const;

  void read(size_t chunk, size_t thread, Batch& out);

  /// Has the system fetch a chunk that will be read soon.
  void expect(size_t chunk, size_t thread);

 private:
  const Source& source_;
  const Encoder& encoder_;
  Targets targets_;
  ChunkReader reader_;
  std::unique_ptr<Cache> cache_;
};

/// `Source::sift`, for the rows that could not be encoded, or whose `others` could not be read.
/// Throws if the source has lists where the encoder expects single values.
bool sift_for(const Encoder& encoder, const Targets& targets, std::span<const std::string> others,
              Source& source, ThreadPool& pool);

}  // namespace fitmill

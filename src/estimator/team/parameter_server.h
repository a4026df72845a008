#pragma once

#include "distribute/cluster.h"
#include "distribute/team.h"
#include "distribute/wire.h"
#include "fitmill/base/thread_pool.h"
#include "fitmill/embedding/table.h"
#include "fitmill/estimator/config.h"
#include "fitmill/models/model_fn.h"

namespace fitmill {

/// Holds a part of the model for the workers of `cluster`, and returns when their run has ended.
void serve_parameters(const distribute::Cluster& cluster, distribute::Patience patience,
                      const RunConfig& config, const ModelFn& model_fn, ThreadPool& pool);

/// What starts a request of `Call::kStep`.
struct StepRequest {
  /// The worker has taken all steps before this one.
  uint64_t step = 0;
  /// Whether the gradients of the keys that it last asked for come next, with these rates.
  bool has_gradients = false;
  double dense_rate = 0;
  double table_rate = 0;
  /// Whether the keys of each of its shards come last, for `step`.
  bool has_keys = false;
};

/// Adds some whole rows of a partition, from `first` on, and returns the row after them.
size_t pack_rows(const Table& table, size_t partition, size_t first, distribute::Packer& message);

/// Puts them in a table, and returns how many there were.
size_t unpack_rows(distribute::Unpacker& message, Table& table, ThreadPool& pool);

}  // namespace fitmill

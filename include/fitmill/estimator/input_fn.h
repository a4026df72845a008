#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace fitmill {

/// Some rows, as tensors on the CPU. Leave out what there is none of.
struct TensorBatch {
  /// [rows, ...], used as they are. NaN reads as 0.
  at::Tensor numbers;
  /// [rows, fields], of integers. Each distinct id of a field gets a row in the table.
  at::Tensor ids;
  /// [rows] or [rows, heads]: 0 or 1, a class's number, or a value, as `data.task` says.
  at::Tensor labels;
  /// [rows]
  at::Tensor weights;
};

struct InputContext {
  int64_t shard = 0;
  int64_t shards = 1;
  /// This shard's part of `train.batch_size`. A batch may have fewer rows, or more.
  int64_t batch_size = 1;
  /// For shuffling and the like. It differs between shards, between calls of `train`, and between
  /// training and evaluation.
  uint64_t seed = 0;
};

/// Gives one shard's next batch, or nothing at the end. Shards' streams run at the same time.
using BatchStream = std::function<std::optional<TensorBatch>()>;

/// Opens a shard's stream.
using InputFn = std::function<BatchStream(const InputContext&)>;

/// Rows to train on, evaluate or score: files, folders and glob patterns, or an input_fn.
struct Data {
  // NOLINTBEGIN(misc-explicit-constructor): a call takes either kind as it stands.
  Data() = default;
  Data(std::initializer_list<std::string> inputs) : files(inputs) {}
  Data(std::vector<std::string> inputs) : files(std::move(inputs)) {}
  template <std::invocable<const InputContext&> Function>
  Data(Function function) : input_fn(std::move(function)) {}
  // NOLINTEND(misc-explicit-constructor)

  [[nodiscard]] bool empty() const { return files.empty() && !input_fn; }

  std::vector<std::string> files;
  InputFn input_fn;
  /// Whether the input_fn gives the same batches for the same context. An interrupted run then
  /// resumes exactly, by skipping those that it has had. Turn it off for a live source.
  bool is_repeatable = true;
};

}  // namespace fitmill

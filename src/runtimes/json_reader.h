#pragma once

#include <simdjson.h>

#include <string>

#include "fitmill/runtimes/input_builder.h"

// Reading JSON bodies. As in TensorFlow Serving, bare NaN and Infinity are numbers.
namespace fitmill::json_reader {

using Value = simdjson::ondemand::value;
using Object = simdjson::ondemand::object;

/// Calls `visit` with the list or object that a part of `body` holds, and checks that nothing
/// follows it. This may grow the capacity of `body`.
void parse(std::string& body, Range part, const std::function<void(Value)>& visit);

/// The first character of a value.
inline char lead_of(Value& value) { return value.raw_json_token()[0]; }

/// Adds a value, or nested lists of them, to a tensor, and notes their lengths in its shape from
/// `depth` on.
void read_values(Value value, const TensorSpec& spec, Tensor& tensor, size_t depth = 0);

enum class Layout : uint8_t { kRows, kColumns };

/// Reads a list of rows, an object of columns, or either in an envelope: `instances`, `examples`,
/// `candidates` or `inputs`, beside which a `context` may hold what all rows share.
Layout read_body(std::string& body, InputBuilder& builder);

/// Reads a row from each line.
void read_lines(std::string& body, InputBuilder& builder);

/// Reads a script's predictions: lists of numbers or of text, or objects of those by row or by
/// column, bare or under `predictions` or `outputs`.
void read_predictions(std::string& body, std::vector<TensorSpec>& specs,
                      std::vector<Tensor>& tensors);

}  // namespace fitmill::json_reader

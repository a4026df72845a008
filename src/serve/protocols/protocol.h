#pragma once

#include <string>
#include <vector>

#include "fitmill/runtimes/input_builder.h"
#include "serve/exchange.h"

namespace fitmill::serve {

/// What a request says about its reply.
struct Wishes {
  struct Output {
    std::string name;
    bool is_binary = false;
  };

  std::string_view media_type = kJson;
  bool by_columns = false;
  std::string id;
  /// Empty for all of them.
  std::vector<Output> outputs;
  bool all_binary = false;
};

/// One way of asking for predictions. Errors are thrown.
struct Protocol {
  /// Its label in the metrics.
  std::string_view name;

  /// For a model in this process: from the request to its inputs, and from its outputs to the
  /// reply.
  void (*read)(Exchange& exchange, InputBuilder& builder, Wishes& wishes);
  void (*write)(const Signature& signature, const Call& call, const Wishes& wishes,
                Exchange& exchange);

  /// For a script.
  void (*relay)(const Handler& handler, Exchange& exchange);
};

extern const Protocol kSageMaker;
extern const Protocol kTfServing;
extern const Protocol kOpenInference;

inline const Protocol& protocol_of(Verb verb) {
  if (verb == Verb::kInvoke) return kSageMaker;
  return verb == Verb::kInfer ? kOpenInference : kTfServing;
}

// A script has no signature, so for one these get null.
nlohmann::json tf_serving_metadata(const Signature* signature);
nlohmann::json open_inference_metadata(const Signature* signature);

}  // namespace fitmill::serve

#pragma once

#include "estimator/training_state.h"

namespace fitmill {

/// What the chief tells the other processes of a run, once it has read the data.
struct Briefing {
  /// Those that make the model, with none left open.
  nlohmann::json settings;
  nlohmann::json encoding;
  nlohmann::json heads;
  /// See `fingerprint_of`.
  std::string data;
  uint64_t call_step = 0;
  bool has_more_epochs = false;
  bool counts_keys = false;
  /// The model to take the weights of, and the checkpoint to take state from. Either may be empty.
  std::string weights;
  std::string state;
  Restore restore = Restore::kAll;
  TrainingState::Counters counters;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Briefing, settings, encoding, heads, data, call_step,
                                 has_more_epochs, counts_keys, weights, state, restore, counters)

  // Not as JSON text, which cannot hold every path.
  [[nodiscard]] std::string pack() const {
    std::string bytes;
    nlohmann::json::to_cbor(*this, bytes);
    return bytes;
  }
  static Briefing unpack(std::string_view bytes) { return nlohmann::json::from_cbor(bytes); }
};

}  // namespace fitmill

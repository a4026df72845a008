// The hooks that end a run which cannot, or must not, go on.

#include <cmath>

#include "estimator/hooks/built_in.h"
#include "fitmill/base/log.h"
#include "fitmill/base/signals.h"
#include "fitmill/kernels/elementwise.h"
#include "fitmill/models/network.h"
#include "fitmill/models/tensors.h"

namespace fitmill {
namespace {

std::string name_broken_tensor(const Network& network) {
  for (const auto& [name, tensor] : network.replica.state()) {
    if (tensor.is_floating_point() && !kernels::all_finite(floats_of(tensor))) return name;
  }
  for (size_t partition = 0; partition < kPartitions; ++partition) {
    for (const kernels::In& slab : network.table.slabs_of(partition)) {
      if (!kernels::all_finite({slab.data, slab.count * slab.stride})) return "the table";
    }
  }
  return "";
}

class NanGuard final : public Hook {
 public:
  void after_loop(Run& run) override {
    if (std::isfinite(run.loop().loss)) return;
    const std::string tensor = name_broken_tensor(run.network());
    throw not_finite(
        fmt::format("the loss of step {}{}", with_commas(run.step()),
                    tensor.empty() ? "" : fmt::format(", like a value in {},", tensor)));
  }
};

class SignalGuard final : public Hook {
 public:
  void begin(Run& /*run*/) override { signals_.emplace(); }

  void after_loop(Run& run) override {
    is_stopping_ = DeferredSignals::pending() != 0;
    if (is_stopping_) run.request_checkpoint();
  }

  void before_loop(Run& run) override {
    if (!is_stopping_) return;
    const char* const name = DeferredSignals::pending() == SIGINT ? "SIGINT" : "SIGTERM";
    if (log::is_terminal()) log::set_status("");
    log::info("{}: saved a checkpoint at step {}. The same command resumes from there.", name,
              with_commas(run.step()));
    signals_.reset();
    // The process lives on if other runs are still saving, or if it is a container's first.
    throw Error("the run was stopped by {}", name).as_failure();
  }

 private:
  std::optional<DeferredSignals> signals_;
  bool is_stopping_ = false;
};

}  // namespace

std::shared_ptr<Hook> nan_guard() { return std::make_shared<NanGuard>(); }
std::shared_ptr<Hook> signal_guard() { return std::make_shared<SignalGuard>(); }

}  // namespace fitmill

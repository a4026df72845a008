#pragma once

#include "estimator/model_dir.h"
#include "fitmill/estimator/hook.h"

namespace fitmill {

/// The hooks that the run's settings ask for, in the order that they run. They draw `curve`.
Hooks built_in_hooks(const Run& run, const ModelDir& model_dir, LearningCurve& curve);

// hooks/schedules.cc
std::shared_ptr<Hook> warm_up(int64_t steps);
std::shared_ptr<Hook> cosine_schedule(uint64_t last_step);
std::shared_ptr<Hook> plateau_schedule();
std::shared_ptr<Hook> early_stopping();

// hooks/saving.cc
std::shared_ptr<Hook> checkpoint_schedule();
std::shared_ptr<Hook> best_model_keeper(const ModelDir& model_dir, const LearningCurve& curve);
std::shared_ptr<Hook> exporter(const ModelDir& model_dir, const std::string& kind,
                               const LearningCurve& curve);

// hooks/guards.cc
std::shared_ptr<Hook> nan_guard();
std::shared_ptr<Hook> signal_guard();

// hooks/reporting.cc
std::shared_ptr<Hook> logging();
std::shared_ptr<Hook> summaries(const ModelDir& model_dir, LearningCurve& curve);

}  // namespace fitmill

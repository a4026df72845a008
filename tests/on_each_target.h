#pragma once

#include <ATen/ATen.h>
#include <hwy/targets.h>

#include "fitmill/models/tensors.h"
#include "support.h"

namespace fitmill {

/// The SIMD targets that the kernels are built for and that this CPU runs.
inline std::vector<int64_t> runnable_targets() {
  std::vector<int64_t> targets;
  for (const int64_t target : {HWY_AVX3, HWY_AVX2, HWY_SSE2, HWY_NEON, HWY_NEON_WITHOUT_AES}) {
    if ((hwy::SupportedTargets() & target) != 0) targets.push_back(target);
  }
  return targets;
}

/// A fixture whose tests run once for each of them.
class OnEachTarget : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override {
    hwy::SetSupportedTargetsForTest(GetParam());
    at::manual_seed(1);
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

#define ON_EACH_TARGET(Suite)                                                  \
  INSTANTIATE_TEST_SUITE_P(Simd, Suite, testing::ValuesIn(runnable_targets()), \
                           [](const auto& test) { return hwy::TargetName(test.param); })

/// Random, with rows that are neither aligned nor adjacent.
inline at::Tensor awkward(int64_t rows, int64_t columns) {
  return at::randn({rows, columns + 3}).narrow(1, 1, columns);
}

inline testing::AssertionResult close(const at::Tensor& actual, const at::Tensor& expected,
                                      double tolerance = 1e-4) {
  if (actual.sizes() != expected.sizes()) {
    return testing::AssertionFailure() << "sizes " << actual.sizes() << " and " << expected.sizes();
  }
  if (at::allclose(actual.to(at::kDouble), expected.to(at::kDouble), tolerance, tolerance))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "off by " << (actual - expected).abs().max().item();
}

}  // namespace fitmill

#include "fitmill/runtimes/signature.h"

#include <numeric>

namespace fitmill {
namespace {

std::vector<std::string> names_of(const std::vector<TensorSpec>& specs) {
  std::vector<std::string> names(specs.size());
  std::ranges::transform(specs, names.begin(), &TensorSpec::name);
  return names;
}

}  // namespace

Signature::Signature(Kind kind, std::vector<TensorSpec> inputs, std::vector<TensorSpec> outputs,
                     std::vector<std::vector<size_t>> orders)
    : kind_(kind),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      orders_(std::move(orders)),
      loose_(names_of(inputs_)) {
  for (size_t i = 0; i < inputs_.size(); ++i) exact_.emplace(inputs_[i].name, i);
  if (!orders_.empty()) return;
  std::vector<size_t>& order = orders_.emplace_back(inputs_.size());
  std::ranges::iota(order, 0);
}

}  // namespace fitmill

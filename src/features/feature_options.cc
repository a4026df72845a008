#include "fitmill/base/settings.h"
#include "fitmill/features/fit.h"

namespace fitmill {
namespace {

constexpr std::array kByRole{&FeatureOptions::number, &FeatureOptions::category,
                             &FeatureOptions::list,   &FeatureOptions::vector,
                             &FeatureOptions::time,   &FeatureOptions::ignore};

}  // namespace

void FeatureOptions::declare(Settings& settings) {
  settings.add("features.columns", columns,
               "Use only these columns, and those given a role below. These lists take names or "
               "patterns such as `count*`.");
  settings.add("features.number", number, "Columns to read as numbers.");
  settings.add("features.category", category, "Columns to read as categories.");
  settings.add("features.list", list, "Columns to read as lists of categories.");
  settings.add("features.vector", vector, "Columns to read as vectors of one length.");
  settings.add("features.time", time, "Columns to read as times, for their hour and weekday.");
  settings.add("features.ignore", ignore, "Columns to leave out.");
  settings.add("features.crosses", crosses,
               "Columns whose combination is a field too, as in `site*hour`.");
  settings.add("features.shared", shared,
               "Columns whose values share their table rows, as in `item=history`.");
  settings.add("features.separator", separator,
               "What parts the items of a list or a vector: one character, or `space`.");
  settings
      .add("features.pooling", pooling,
           "How the vectors of a list's items make one. `sqrt` divides their sum by the root of "
           "their count.")
      .one_of({"mean", "sum", "sqrt"});
  settings.add("features.max_items", max_items,
               "Use only this many last items of a list. 0 uses all.");
  settings
      .add("features.scaling", scaling,
           "How numbers are scaled. `log` is a signed log1p; `standard` gives mean 0 and variance "
           "1.")
      .one_of({"log_standard", "log", "standard", "none"});
  settings
      .add("features.bins", bins, "A number is also a token at each of these counts of quantiles.")
      .between(2, 4096);
  settings.add("features.exact_values", exact_values,
               "A number whose values recur is also a token as it stands.");
  settings.add("features.sparse_fields", sparse_fields,
               "A libsvm row is one field (`bag`), or this many fields by position. `auto` goes by "
               "position if all sampled rows have one length.");
  settings
      .add("features.shape", shape,
           "Reshapes each row of an array, as `28,28` does for flat images.")
      .between(1, kLargestArrayRow);
}

const std::vector<std::string>& FeatureOptions::with_role(Role role) const {
  return this->*kByRole.at(static_cast<size_t>(role));
}

std::vector<std::string>& FeatureOptions::with_role(Role role) {
  return this->*kByRole.at(static_cast<size_t>(role));
}

char FeatureOptions::separator_character() const {
  if (separator == "space") return ' ';
  if (separator.size() != 1)
    throw Error("features.separator: expected one character or space, got {}", quote(separator));
  return separator[0];
}

}  // namespace fitmill

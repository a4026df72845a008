#include "fitmill/features/fit.h"
#include "features/fit_array.h"

#include <fnmatch.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "features/roles.h"
#include "fitmill/base/settings.h"
#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

// The columns that a setting names, by name or else by pattern.
std::vector<bool> select(std::string_view key, std::span<const std::string> patterns,
                         std::span<const std::string> names) {
  std::vector<bool> selected(names.size());
  const NameIndex index(names);
  for (const std::string& pattern : patterns) {
    if (const auto exact = index.find(pattern)) {
      selected[*exact] = true;
      continue;
    }
    bool matches_any = false;
    for (size_t i = 0; i < names.size(); ++i) {
      if (fnmatch(pattern.c_str(), names[i].c_str(), FNM_CASEFOLD) == 0)
        selected[i] = matches_any = true;
    }
    if (!matches_any) {
      throw Error("{}: no feature column matches {}", key, quote(pattern))
          .with_hint("{}", suggest_column(pattern, names));
    }
  }
  return selected;
}

// The role that `options` gives each column, if any.
std::vector<std::optional<Role>> given_roles(const FeatureOptions& options,
                                             std::span<const std::string> names) {
  const auto listed = select("features.columns", options.columns, names);
  const auto numbers = select("features.number", options.number, names);
  const auto categories = select("features.category", options.category, names);
  const auto ignored = select("features.ignore", options.ignore, names);
  std::vector<std::optional<Role>> roles(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (numbers[i] && categories[i]) {
      throw Error("column {} is in both features.number and features.category", quote(names[i]));
    }
    if (!options.columns.empty() && !listed[i]) roles[i] = Role::kIgnored;
    if (numbers[i]) roles[i] = Role::kNumber;
    if (categories[i]) roles[i] = Role::kCategory;
    if (ignored[i]) roles[i] = Role::kIgnored;
  }
  return roles;
}

// As categories, or ignored as nearly unique, such numbers would silently make a worse model.
void refuse_formatted_numbers(const Sample& sample, size_t column, const Profile& profile) {
  if (profile.formatted == 0 || profile.formatted + profile.numbers.size() < profile.present)
    return;
  const size_t row = profile.first_formatted_row;
  throw Error(sample.rows.locate(row), "column {}: {} is a number with a unit or separators",
              quote(sample.names[column]), quote(sample.rows.columns[column][row]))
      .with_hint(
          "save plain numbers, set data.decimal=, for decimal commas, or add the column to "
          "features.category or features.ignore");
}

NumberEncoding fit_number(const Profile& profile, const FeatureOptions& options) {
  NumberEncoding number{.takes_log = options.scaling.starts_with("log"),
                        .standardizes = options.scaling.ends_with("standard")};
  if (number.standardizes && !profile.numbers.empty()) {
    // Welford's method, in a type that the square of any double fits.
    long double mean = 0;
    long double squares = 0;
    size_t count = 0;
    for (const double raw : profile.numbers) {
      const long double value = number.takes_log ? signed_log(raw) : raw;
      const long double step = value - mean;
      mean += step / ++count;
      squares += step * (value - mean);
    }
    number.mean = mean;
    const double deviation = std::sqrt(squares / count);
    number.deviation = deviation > 0 ? deviation : 1;
  }
  for (const int64_t bins : options.bins) {
    number.bin_edges.push_back(quantile_edges(profile.numbers, bins));
  }
  number.has_exact_token =
      options.exact_values && (10 * profile.distinct <= profile.present ||
                               (profile.values_recur && profile.identity_matters));
  return number;
}

size_t count_sparse_fields(const Sample& sample, const FeatureOptions& options) {
  const auto& starts = sample.rows.sparse.starts;
  if (options.sparse_fields != "auto" && options.sparse_fields != "bag") {
    const size_t count = parse<size_t>(canonical(options.sparse_fields)).value_or(0);
    if (count < 1 || count > kMostSparseFields) {
      throw Error("features.sparse_fields: expected auto, bag or 1 to {}, got {}",
                  kMostSparseFields, quote(options.sparse_fields));
    }
    for (size_t row = 0; row < sample.rows.count; ++row) {
      if (const size_t entries = starts[row + 1] - starts[row]; entries != count) {
        throw Error(sample.rows.locate(row), "expected {} entries, got {}", count, entries)
            .with_hint("if rows differ in length, set features.sparse_fields=bag");
      }
    }
    return count;
  }
  const size_t length = starts[1] - starts[0];
  const auto differs = [&](uint32_t start, uint32_t end) { return end - start != length; };
  const bool is_fixed = std::ranges::adjacent_find(starts, differs) == starts.end();
  const bool by_position =
      options.sparse_fields == "auto" && is_fixed && length <= kMostSparseFields;
  return by_position ? std::max<size_t>(length, 1) : 1;
}

}  // namespace

void FeatureOptions::declare(Settings& settings) {
  settings.add("features.columns", columns,
               "Use only these columns, and those given a role below. These four lists take names "
               "or patterns such as `count*`.");
  settings.add("features.number", number, "Columns to read as numbers.");
  settings.add("features.category", category, "Columns to read as categories.");
  settings.add("features.ignore", ignore, "Columns to leave out.");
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

std::string_view name_of(Role role) {
  if (role == Role::kIgnored) return "ignored";
  return role == Role::kNumber ? "number" : "category";
}

FittedFeatures fit_features(const Sample& sample, const FeatureOptions& options, ThreadPool& pool) {
  const auto roles = given_roles(options, sample.names);
  FittedFeatures fitted{.encoding = {.schema = sample.schema, .null_values = sample.null_values}};
  if (!sample.schema.shape.empty()) {
    fitted.encoding.array = fit_array(sample, options);
    return fitted;
  }
  if (!options.shape.empty()) throw Error("features.shape needs npy, npz or IDX data");
  if (!sample.rows.sparse.starts.empty()) {
    fitted.encoding.sparse_fields = count_sparse_fields(sample, options);

    return fitted;
  }

  fitted.columns.resize(sample.names.size());
  std::vector<Feature> features(sample.names.size());
  pool.run(features.size(), [&](size_t i, size_t /*thread*/) {
    const std::string& name = sample.names[i];
    const Profile profile = profile_column(sample, i);
    Verdict verdict = roles[i] ? Verdict{*roles[i], "as set"} : infer_role(name, profile, sample);
    if (verdict.role == Role::kIgnored && !roles[i] && !options.columns.empty()) {
      verdict = {Role::kCategory, "as listed"};
    }
    if (!roles[i]) refuse_formatted_numbers(sample, i, profile);
    const size_t missing =
        verdict.role == Role::kNumber ? sample.rows.count - profile.present : profile.empty;
    fitted.columns[i] = {.name = name,
                         .role = verdict.role,
                         .reason = std::string(verdict.reason),
                         .missing_share = static_cast<double>(missing) / sample.rows.count,
                         .distinct = profile.distinct,
                         .leaks = gives_label_away(profile, verdict.role, sample)};
    features[i].name = name;
    features[i].missing_rate = fitted.columns[i].missing_share;
    if (verdict.role == Role::kNumber) features[i].number = fit_number(profile, options);
  });

  for (size_t i = 0; i < features.size(); ++i) {
    if (fitted.columns[i].role == Role::kIgnored) continue;
    fitted.encoding.features.push_back(features[i]);
  }
  std::ranges::sort(fitted.encoding.features, {}, [](const Feature& feature) {
    return std::pair(lowercase(feature.name), feature.name);
  });
  return fitted;
}

std::string describe(std::span<const ColumnReport> columns) {
  std::vector<std::vector<std::string>> rows{{"column", "role", "missing", "distinct", ""}};
  for (const ColumnReport& column : columns) {
    rows.push_back({printable(column.name), std::string(name_of(column.role)),
                    fmt::format("{:6.1f}%", 100 * column.missing_share),
                    fmt::format("{:>8}", with_commas(column.distinct)),
                    column.leaks ? "likely leak" : column.reason});
  }
  return align_columns(rows);
}

}  // namespace fitmill

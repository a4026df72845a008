#include "fitmill/features/fit.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "features/fit_array.h"
#include "features/fit_lists.h"
#include "features/fit_sparse.h"
#include "features/given_roles.h"
#include "features/roles.h"
#include "fitmill/features/column_names.h"

namespace fitmill {
namespace {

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
  if (number.standardizes) {
    Moments moments;
    for (const double value : profile.numbers)
      moments.add(number.takes_log ? signed_log(value) : value);
    number.mean = moments.mean();
    number.deviation = moments.deviation_or_one();
  }
  for (const int64_t bins : options.bins) {
    number.bin_edges.push_back(quantile_edges(profile.numbers, bins));
  }
  number.has_exact_token =
      options.exact_values && (10 * profile.distinct <= profile.present ||
                               (profile.values_recur && profile.identity_matters));
  return number;
}

// What the settings say of one column.
struct Wishes {
  std::optional<Role> role;
  /// Whether it is to be used even if its values hardly recur.
  bool is_listed = false;
  std::string key_space;
};

Verdict choose_role(const Sample& sample, size_t column, const Wishes& wishes,
                    const Profile& profile, const ListProfile& lists) {
  if (wishes.role) return {*wishes.role, "as set"};
  const bool is_shared = !wishes.key_space.empty();
  if (sample.is_list(column) || lists.holds_lists())
    return {lists.holds_vectors() && !is_shared ? Role::kVector : Role::kList, ""};
  if (is_shared) return {Role::kCategory, "shared"};
  refuse_formatted_numbers(sample, column, profile);
  const Verdict verdict = infer_role(sample.names[column], profile, sample);
  return verdict.role == Role::kIgnored && wishes.is_listed ? Verdict{Role::kCategory, "as listed"}
                                                            : verdict;
}

Feature fit_column(const Sample& sample, size_t column, const Wishes& wishes,
                   const FeatureOptions& options, ColumnReport& report) {
  const char separator = options.separator_character();
  const Profile profile = profile_column(sample, column, separator);
  const bool may_be_lists =
      profile.may_be_lists || wishes.role == Role::kList || wishes.role == Role::kVector;
  const ListProfile lists = may_be_lists ? profile_lists(sample, column, separator) : ListProfile();
  const auto [role, reason] = choose_role(sample, column, wishes, profile, lists);
  const bool is_keyed = role == Role::kCategory || role == Role::kList;
  if (!wishes.key_space.empty() && !is_keyed) {
    throw Error("features.shared: column {} is a {}, and only categories and lists can share",
                quote(report.name), name_of(role));
  }

  const size_t missing =
      is_keyed || role == Role::kIgnored ? profile.empty : sample.rows.count - profile.present;
  report.role = role;
  report.reason = reason;
  report.missing_share = static_cast<double>(missing) / sample.rows.count;
  report.distinct = role == Role::kList ? lists.distinct_items : profile.distinct;
  report.leaks = gives_label_away(profile, role, sample);
  if (!sample.labels.empty() && profile.present > 0)
    report.label_rates = role == Role::kNumber ? profile.rates_by_size : profile.rates_by_value;

  Feature feature{.name = report.name,
                  .missing_rate = report.missing_share,
                  .is_time = role == Role::kTime,
                  .key_space = wishes.key_space};
  if (role == Role::kNumber) feature.number = fit_number(profile, options);
  if (role == Role::kVector) feature.vector = fit_vector(sample, column, lists, options);
  if (role == Role::kList)
    feature.list = {separator, pooling_named(options.pooling),
                    static_cast<size_t>(options.max_items)};
  return feature;
}

std::vector<Wishes> gather_wishes(const Sample& sample, const FeatureOptions& options,
                                  Encoding& encoding) {
  std::vector<std::string> all = sample.names;
  all.insert(all.end(), sample.left_out.begin(), sample.left_out.end());
  const auto roles = given_roles(options, all);
  std::vector<Wishes> wishes(sample.names.size());
  for (size_t i = 0; i < wishes.size(); ++i) wishes[i] = {roles[i], !options.columns.empty()};

  for (const auto& group : find_groups("features.crosses", options.crosses, '*', sample.names)) {
    std::vector<std::string>& members = encoding.crosses.emplace_back();
    for (const size_t column : group) {
      wishes[column].is_listed = true;
      members.push_back(sample.names[column]);
    }
  }
  for (const auto& group : find_groups("features.shared", options.shared, '=', sample.names)) {
    for (const size_t column : group) {
      if (!std::exchange(wishes[column].key_space, lowercase(sample.names[group[0]])).empty()) {
        throw Error("features.shared: column {} is in two groups", quote(sample.names[column]))
            .with_hint("join them, as in a=b=c");
      }
    }
  }
  return wishes;
}

}  // namespace

FittedFeatures fit_features(const Sample& sample, const FeatureOptions& options, ThreadPool& pool) {
  FittedFeatures fitted{.encoding = {.schema = sample.schema, .null_values = sample.null_values}};
  const std::vector<Wishes> wishes = gather_wishes(sample, options, fitted.encoding);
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
    fitted.columns[i].name = sample.names[i];
    features[i] = fit_column(sample, i, wishes[i], options, fitted.columns[i]);
  });

  for (size_t i = 0; i < features.size(); ++i) {
    if (fitted.columns[i].role != Role::kIgnored) fitted.encoding.features.push_back(features[i]);
  }
  for (const std::string& name : sample.left_out)
    fitted.columns.push_back({.name = name, .reason = "as set", .is_read = false});
  std::ranges::sort(fitted.encoding.features, {}, [](const Feature& feature) {
    return std::pair(lowercase(feature.name), feature.name);
  });
  return fitted;
}

std::string describe(std::span<const ColumnReport> columns) {
  const bool has_rates = std::ranges::any_of(
      columns, [](const auto& column) { return column.label_rates.has_value(); });
  std::vector<std::vector<std::string>> rows{{"column", "role", "missing", "distinct"}};
  if (has_rates) rows[0].insert(rows[0].end(), {"label rate", "by value"});
  for (const ColumnReport& column : columns) {
    auto& row = rows.emplace_back(rows[0].size());
    row[0] = printable(column.name);
    row[1] = name_of(column.role);
    if (column.is_read) {
      row[2] = fmt::format("{:6.1f}%", 100 * column.missing_share);
      row[3] = fmt::format("{:>8}", with_commas(column.distinct));
    }
    if (const auto& rates = column.label_rates) {
      row[4] = fmt::format("{:9.1f}%", 100 * rates->overall);
      if (rates->lowest < rates->highest)
        row[5] = fmt::format("{:.1f}% to {:.1f}%", 100 * rates->lowest, 100 * rates->highest);
    }
    row.push_back(column.leaks ? "likely leak" : column.reason);
  }
  return align_columns(rows);
}

}  // namespace fitmill

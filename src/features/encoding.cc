#include "fitmill/features/encoding.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "fitmill/base/json.h"

namespace fitmill {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NumberEncoding, takes_log, standardizes, mean, deviation,
                                   bin_edges, has_exact_token)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schema, columns, has_header, is_sparse, shape, names_fields,
                                   is_utf8)
NLOHMANN_JSON_SERIALIZE_ENUM(Pooling, {{Pooling::kMean, "mean"},
                                       {Pooling::kSum, "sum"},
                                       {Pooling::kSqrt, "sqrt"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ListEncoding, separator, pooling, most_items)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VectorEncoding, separator, means, deviations, limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ArrayEncoding, shape, means, deviations)

std::string_view name_of(Role role) {
  constexpr std::array kNames{"number", "category", "list", "vector", "time", "ignored"};
  return kNames.at(static_cast<size_t>(role));
}

Pooling pooling_named(std::string_view name) { return nlohmann::json(name).get<Pooling>(); }

Role Feature::role() const {
  if (number) return Role::kNumber;
  if (list) return Role::kList;
  if (vector) return Role::kVector;
  return is_time ? Role::kTime : Role::kCategory;
}

size_t Feature::key_count() const {
  if (number) return number->token_count();
  if (vector) return 0;
  return is_time ? 2 : 1;
}

std::string_view Schema::format() const {
  if (is_table()) return "csv";
  if (names_fields) return "libffm";
  return is_sparse ? "libsvm" : "array";
}

size_t size_of(std::span<const int64_t> shape) {
  size_t size = 1;
  for (const size_t length : shape) {
    if (length == 0 || length > kLargestArrayRow / size) {
      throw Error("expected 1 to {} values in a row, got the shape {}",
                  with_commas(kLargestArrayRow), shape);
    }
    size *= length;
  }
  return size;
}

std::vector<std::string> Encoding::feature_names() const {
  std::vector<std::string> names(features.size());
  std::ranges::transform(features, names.begin(), &Feature::name);
  return names;
}

void to_json(nlohmann::json& json, const Encoding& encoding) {
  json = {{"schema", encoding.schema},
          {"features", nlohmann::json::array()},
          {"sparse_fields", encoding.sparse_fields},
          {"array", encoding.array},
          {"labels", encoding.targets.labels},
          {"weight_column", encoding.targets.weight_column},
          {"null_values", encoding.null_values},
          {"crosses", encoding.crosses}};
  for (const Feature& feature : encoding.features) {
    nlohmann::json entry{{"name", feature.name}, {"role", name_of(feature.role())}};
    if (feature.number) entry["number"] = *feature.number;
    if (feature.list) entry["list"] = *feature.list;
    if (feature.vector) entry["vector"] = *feature.vector;
    if (!feature.key_space.empty()) entry["key_space"] = feature.key_space;
    if (feature.missing_rate) entry["missing_rate"] = *feature.missing_rate;
    json["features"].push_back(entry);
  }
}

void from_json(const nlohmann::json& json, Encoding& encoding) {
  for (const auto& entry : json.at("features")) {
    Feature& feature = encoding.features.emplace_back(entry.at("name").get<std::string>());
    if (entry.at("role") == "number") feature.number = entry.at("number").get<NumberEncoding>();
    if (entry["role"] == "list") feature.list = entry.at("list").get<ListEncoding>();
    if (entry["role"] == "vector") {
      const VectorEncoding& vector =
          feature.vector.emplace(entry.at("vector").get<VectorEncoding>());
      if (vector.means.empty() || vector.means.size() != vector.deviations.size() ||
          !(vector.limit > 0))
        throw Error("the scaling of {} is not sound", quote(feature.name));
    }
    feature.is_time = entry["role"] == "time";
    if (feature.has_open_values()) feature.key_space = entry.value("key_space", "");
    if (entry.contains("missing_rate")) feature.missing_rate = entry["missing_rate"].get<double>();
  }
  json.at("schema").get_to(encoding.schema);
  encoding.sparse_fields = count_in(json.at("sparse_fields"));
  if (encoding.sparse_fields > kMostSparseFields) throw Error("it has too many sparse fields");
  json.at("array").get_to(encoding.array);
  const auto& [shape, means, deviations] = encoding.array;
  if (means.size() != deviations.size() || (means.size() != 1 && means.size() != size_of(shape)))
    throw Error("its scaling does not fit its shape");
  json.at("labels").get_to(encoding.targets.labels);
  json.at("weight_column").get_to(encoding.targets.weight_column);
  json.at("null_values").get_to(encoding.null_values);
  json.at("crosses").get_to(encoding.crosses);
}

}  // namespace fitmill

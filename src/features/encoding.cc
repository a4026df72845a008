#include "fitmill/features/encoding.h"
#include <fmt/ranges.h>

#include <algorithm>

#include "fitmill/base/json.h"

namespace fitmill {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NumberEncoding, takes_log, standardizes, mean, deviation,
                                   bin_edges, has_exact_token)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schema, columns, has_header, is_sparse, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ArrayEncoding, shape, means, deviations)

std::string_view Schema::format() const {
  if (is_table()) return "csv";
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
          {"null_values", encoding.null_values}};
  for (const Feature& feature : encoding.features) {
    nlohmann::json entry{{"name", feature.name}, {"role", feature.number ? "number" : "category"}};
    if (feature.number) entry["number"] = *feature.number;
    if (feature.missing_rate) entry["missing_rate"] = *feature.missing_rate;
    json["features"].push_back(entry);
  }
}

void from_json(const nlohmann::json& json, Encoding& encoding) {
  for (const auto& entry : json.at("features")) {
    Feature& feature = encoding.features.emplace_back(entry.at("name").get<std::string>());
    if (entry.at("role") == "number") feature.number = entry.at("number").get<NumberEncoding>();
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
}

}  // namespace fitmill

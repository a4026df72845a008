#include <fmt/ranges.h>

#include "fitmill/bundle/predictor.h"
#include "fitmill/storage/listing.h"
#include "fitmill/storage/uri.h"

namespace fitmill {

bool is_model(const std::filesystem::path& path) {
  const auto holds_manifest = [](const std::string& folder) {
    return folder.find_first_of("*?") == std::string::npos &&
           find_file(below(plain_path(folder), kManifestName)).has_value();
  };
  const std::string name = path.filename();
  return name.ends_with(".tar.gz") || name.ends_with(".tgz") || holds_manifest(path) ||
         holds_manifest(below(path.string(), kBestFolder));
}

std::string describe_model(const nlohmann::json& summary) {
  std::vector<std::vector<std::string>> rows{
      {"model", summary.at("model")},
      {"run",
       fmt::format("{}, saved at step {}", summary.at("finished") ? "finished" : "unfinished",
                   with_commas(summary.at("step")))},
      {"weights",
       fmt::format("{} table rows of {}, and {} dense", with_commas(summary.at("table_rows")),
                   with_commas(summary.at("table_width")),
                   with_commas(summary.at("dense_weights")))}};
  if (!summary.at("parent").is_null())
    rows.push_back({"started from", printable(summary["parent"].get<std::string>())});
  for (const auto& labels : summary.at("labels"))
    rows.push_back({"label", describe(labels.get<Labels>())});
  if (const std::vector<int64_t> shape = summary.at("shape"); !shape.empty())
    rows.push_back({"input", fmt::format("arrays of {}", fmt::join(shape, " by "))});
  if (!summary.at("validation").is_null()) {
    rows.push_back({"validation", describe(summary["validation"].get<Metrics>())});
  }
  if (const uint64_t fields = summary.at("sparse_fields"); fields > 0) {
    std::string input = fmt::format("{} rows", summary.at("input").get<std::string>());
    if (fields > 1)
      input +=
          fmt::format(", as {} fields{}", fields, input == "libsvm rows" ? " by position" : "");
    rows.push_back({"input", input});
  }
  for (const auto& feature : summary.at("features")) {
    rows.push_back({feature.at("role"), printable(feature.at("name").get<std::string>())});
  }
  for (const std::vector<std::string> members : summary.at("crosses"))
    rows.push_back({"cross", printable(fmt::to_string(fmt::join(members, "*")))});
  return align_columns(rows);
}

}  // namespace fitmill

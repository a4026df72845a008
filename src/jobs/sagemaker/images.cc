#include "jobs/sagemaker/images.h"

#include <re2/re2.h>

#include <algorithm>

#include "fitmill/base/text.h"
#include "jobs/cloud/scripts.h"
#include "jobs/sagemaker/aws_config.h"

namespace fitmill::jobs {
namespace {

// Versions of a framework whose images are named alike.
struct ImageSeries {
  std::string_view framework;
  MinorVersion first;
  MinorVersion last;
  /// Empty if the tags name none.
  std::string_view python;
  /// Empty for the likes of `pytorch-training`. The others are older, and in other registries.
  std::string_view repository;
  std::optional<ImageUse> only_for;
};

constexpr auto kImageSeries = std::to_array<ImageSeries>({
    {"chainer", {4, 0}, {4, 1}, "py3", "sagemaker-chainer"},
    {"chainer", {5, 0}, {5, 0}, "py3", "sagemaker-chainer"},
    {"pytorch", {1, 0}, {1, 1}, "py3", "sagemaker-pytorch"},
    {"pytorch", {1, 2}, {1, 8}, "py3"},
    {"pytorch", {1, 9}, {1, 12}, "py38"},
    {"pytorch", {1, 13}, {1, 13}, "py39"},
    {"pytorch", {2, 0}, {2, 2}, "py310"},
    {"pytorch", {2, 3}, {2, 5}, "py311"},
    {"pytorch", {2, 6}, {2, 6}, "py312"},
    {"pytorch", {2, 7}, {2, 9}, "py312", "", ImageUse::kTraining},
    {"pytorch", {2, 10}, {2, 10}, "py313", "", ImageUse::kTraining},
    {"tensorflow", {1, 11}, {1, 12}, "py3", "sagemaker-tensorflow-scriptmode", ImageUse::kTraining},
    {"tensorflow", {1, 11}, {1, 12}, "", "sagemaker-tensorflow-serving", ImageUse::kInference},
    {"tensorflow", {1, 14}, {1, 15}, "py3"},
    {"tensorflow", {2, 0}, {2, 1}, "py3"},
    {"tensorflow", {2, 2}, {2, 5}, "py37"},
    {"tensorflow", {2, 6}, {2, 7}, "py38"},
    {"tensorflow", {2, 8}, {2, 11}, "py39"},
    {"tensorflow", {2, 12}, {2, 14}, "py310"},
    {"tensorflow", {2, 16}, {2, 16}, "py310"},
    {"tensorflow", {2, 18}, {2, 18}, "py310"},
    {"tensorflow", {2, 19}, {2, 19}, "py312"},
});

// The account that holds a region's images, or nothing.
std::string_view registry_in(const std::string& region, bool is_older) {
  static const RE2 kFirstRegions(
      "us-(east|west)-[12]|eu-(west-[123]|central-1|north-1)|"
      "ap-((north|south)east-[12]|south-1)|ca-central-1|sa-east-1");
  if (RE2::FullMatch(region, kFirstRegions)) return is_older ? "520713654638" : "763104351884";
  static const std::map<std::string, std::string_view> kLaterRegions{
      {"af-south-1", "626614931356"},     {"ap-east-1", "871362719292"},
      {"ap-northeast-3", "364406365360"}, {"ap-south-2", "772153158452"},
      {"ap-southeast-3", "907027046896"}, {"ap-southeast-4", "457447274322"},
      {"ca-west-1", "204538143572"},      {"cn-north-1", "727897471807"},
      {"cn-northwest-1", "727897471807"}, {"eu-central-2", "380420809688"},
      {"eu-south-1", "692866216735"},     {"eu-south-2", "503227376785"},
      {"il-central-1", "780543022126"},   {"me-central-1", "914824155844"},
      {"me-south-1", "217643126080"},     {"us-gov-east-1", "446045086412"},
      {"us-gov-west-1", "442386744353"}};
  return !is_older && kLaterRegions.contains(region) ? kLaterRegions.at(region) : "";
}

// Empty for Graviton, Trainium and Inferentia, whose images are others.
std::string_view processor_of(const std::string& instance_type) {
  static const RE2 kOther(R"(ml\.(trn|inf|[cmrt]\dg).*)");
  if (RE2::FullMatch(instance_type, kOther)) return "";
  return instance_type.starts_with("ml.g") || instance_type.starts_with("ml.p") ? "gpu" : "cpu";
}

}  // namespace

std::string sagemaker_image(const JobSpec& spec, ImageUse use) {
  if (!spec.image.empty()) return spec.image;
  if (spec.framework.empty() || spec.framework_version.empty()) {
    throw Error("the back end sagemaker needs an image")
        .with_hint("give --framework and --framework-version, or --image");
  }
  const std::string purpose = use == ImageUse::kTraining ? "training" : "inference";
  const MinorVersion version = minor_version(spec.framework_version);
  const auto* const series = std::ranges::find_if(kImageSeries, [&](const ImageSeries& one) {
    return one.framework == spec.framework && one.first <= version && version <= one.last &&
           one.only_for.value_or(use) == use;
  });
  const std::string_view registry =
      series == kImageSeries.end() ? "" : registry_in(spec.region, !series->repository.empty());
  const std::string_view processor = processor_of(spec.instance_type);
  if (registry.empty() || processor.empty()) {
    throw Error("Fitmill knows no {} image of {} {} for {} in {}", purpose, quote(spec.framework),
                spec.framework_version, quote(spec.instance_type), spec.region)
        .with_hint("name one with --image");
  }
  std::string tag = fmt::format("{}-{}", spec.framework_version, processor);
  if (use == ImageUse::kTraining || spec.framework != "tensorflow") {
    tag += "-" + python_tag(spec.python_version.empty() ? std::string(series->python)
                                                        : spec.python_version);
  }
  return fmt::format(
      "{}.dkr.ecr.{}.{}/{}:{}", registry, spec.region, aws_domain(spec.region),
      series->repository.empty() ? spec.framework + "-" + purpose : series->repository, tag);
}

void read_image_name(JobSpec& spec) {
  static const RE2 kName(
      R"(.*/(?:sagemaker-)?(chainer|pytorch|tensorflow)(?:-training|-scriptmode)?)"
      R"(:(\d+\.\d+(?:\.\d+)?)-[cg]pu-(py\d+).*)");
  RE2::FullMatch(spec.image, kName, &spec.framework, &spec.framework_version, &spec.python_version);
}

}  // namespace fitmill::jobs

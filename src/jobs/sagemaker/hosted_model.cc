#include "jobs/sagemaker/hosted_model.h"

#include "fitmill/base/archive_reader.h"
#include "fitmill/base/log.h"
#include "fitmill/base/text.h"
#include "fitmill/storage/transfer.h"
#include "jobs/endpoints/staging.h"
#include "jobs/remote_files.h"
#include "jobs/sagemaker/aws.h"
#include "jobs/sagemaker/aws_config.h"
#include "jobs/sagemaker/images.h"
#include "jobs/sagemaker/training_job.h"
#include "jobs/snapshot.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

void fill_from(const JobSpec& other, JobSpec& spec) {
  // A framework's version would otherwise lose to an image that was only inherited.
  if (spec.image.empty() && spec.framework_version.empty()) {
    spec.image = other.image;
    if (spec.python_version.empty()) spec.python_version = other.python_version;
  }
  for (const auto field : {&JobSpec::instance_type, &JobSpec::role, &JobSpec::region,
                           &JobSpec::framework, &JobSpec::framework_version}) {
    if ((spec.*field).empty()) spec.*field = other.*field;
  }
  if (!spec.subnets.empty() || !spec.security_groups.empty()) return;
  spec.subnets = other.subnets;
  spec.security_groups = other.security_groups;
}

// AWS's images for training do not serve, so only a job's own image carries over.
JobSpec for_serving(JobSpec trained) {
  read_image_name(trained);
  if (!trained.framework_version.empty()) trained.image.clear();
  return trained;
}

void check_servable(const ModelSource& source) {
  if (!source.path.starts_with("s3://") || !source.path.ends_with(".tar.gz")) {
    throw Error("SageMaker serves a .tar.gz in S3, and not {}", quote(source.path))
        .with_hint("give its s3:// URI, or a job whose --output is in S3");
  }
  if (!source.plugin.empty() || !source.device.empty())
    throw Error("plugin and device are for an endpoint on this machine");
}

bool has_packed_script(const std::string& uri) {
  const LocalModel model(uri);
  ArchiveReader archive(model.path());
  while (const auto entry = archive.next()) {
    if (entry->name.relative_path().lexically_normal() == kPackedScript) return true;
  }
  return false;
}

std::string pack_with_script(const std::string& uri, const fs::path& code,
                             const std::string& resource) {
  const LocalModel archive(uri);
  const TemporaryFolder unpacked;
  extract_archive(archive.path(), unpacked.path() / "model");
  remove_tree(unpacked.path() / "model/code");
  Tree tree;
  tree.add(unpacked.path() / "model", "");
  tree.add(code, "code");
  std::string packed = fmt::format("{}/{}.tar.gz", uri.substr(0, uri.rfind('/')), resource);
  upload_archive(tree, packed);
  return packed;
}

}  // namespace

std::string settle_model(const EndpointFolder& folder, const Deployment& deployment,
                         const JobSpec& given, const HostedModel* before, HostedModel& model) {
  ModelSource source = deployment.model;
  JobSpec& spec = model.spec = given;
  if (spec.framework.empty()) spec.framework = source.framework;
  if (before != nullptr) spec.region = before->spec.region;
  if (!deployment.job.empty()) {
    const Job job = Client(folder.home()).attach(deployment.job);
    source = model_of_job(job, source);
    fill_from(for_serving(job.spec()), spec);
  }
  if (before != nullptr) fill_from(before->spec, spec);
  spec.region = aws_region(spec.region);
  check_machines(spec);
  check_servable(source);
  sagemaker_image(spec, ImageUse::kInference);

  if (source.entry.empty() && before != nullptr && !before->spec.entry.empty() &&
      !has_packed_script(source.path)) {
    log::info("Keeping the script {}", printable(before->spec.entry));
    source.entry = before->spec.entry;
    source.source_dir = folder.folder_of(before->number) / "code";
  }
  if (!source.entry.empty()) {
    // The image has the interpreter.
    source.python.clear();
    const Plan script = plan_script(folder, source.path, source, "sagemaker");
    list_snapshot(script).populate(folder.folder_of(model.number) / "code", clone_file);
    spec.entry = script.entry;
    if (spec.framework == "tensorflow" && spec.entry != "inference.py")
      throw Error("SageMaker's TensorFlow image reads only inference.py, and not {}",
                  quote(spec.entry));
  }
  if (source.workers != 0)
    spec.env["SAGEMAKER_MODEL_SERVER_WORKERS"] = std::to_string(source.workers);
  model.origin = deployment.job.empty() ? source.path : deployment.job;
  model.created = time_now();
  return source.path;
}

void create_model(const EndpointFolder& folder, const HostedModel& model, std::string uri) {
  const JobSpec& spec = model.spec;
  const Aws aws(spec.region);
  json request{{"ModelName", model.resource}, {"ExecutionRoleArn", aws.role_arn(spec.role)}};
  json environment{{"SAGEMAKER_REGION", spec.region}, {"SAGEMAKER_CONTAINER_LOG_LEVEL", "20"}};
  environment.update(spec.env);
  if (!spec.entry.empty()) {
    uri = pack_with_script(uri, folder.folder_of(model.number) / "code", model.resource);
    environment.update(
        {{"SAGEMAKER_PROGRAM", spec.entry}, {"SAGEMAKER_SUBMIT_DIRECTORY", "/opt/ml/model/code"}});
  }
  request["PrimaryContainer"] = {{"Image", sagemaker_image(spec, ImageUse::kInference)},
                                 {"ModelDataUrl", uri},
                                 {"Environment", environment}};
  add_vpc(spec, request);
  // The name is this version's alone, so what exists already comes of a reply that was lost.
  aws.sagemaker("CreateModel", request, {kExistsAlready});
  const json variant{{"VariantName", "AllTraffic"},
                     {"ModelName", model.resource},
                     {"InstanceType", spec.instance_type},
                     {"InitialInstanceCount", spec.instances}};
  aws.sagemaker(
      "CreateEndpointConfig",
      {{"EndpointConfigName", model.resource}, {"ProductionVariants", json::array({variant})}},
      {kExistsAlready});
}

}  // namespace fitmill::jobs

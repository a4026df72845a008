#include "jobs/sagemaker/sagemaker_backend.h"

#include "fitmill/base/text.h"
#include "fitmill/storage/uri.h"
#include "jobs/cloud/cloud_backend.h"
#include "jobs/cloud/scripts.h"
#include "jobs/remote_files.h"
#include "jobs/sagemaker/aws.h"
#include "jobs/sagemaker/aws_config.h"
#include "jobs/sagemaker/training_job.h"
#include "jobs/scheduler.h"
#include "jobs/spec_check.h"

namespace fitmill::jobs {
namespace {

using nlohmann::json;

constexpr const char* kLogGroup = "/aws/sagemaker/TrainingJobs";
// The toolkit installs this file, and no other, whenever it is there.
constexpr const char* kToolkitRequirements = "requirements.txt";

// Null if there is none.
json describe_job(const Aws& aws, const std::string& name) {
  return aws.if_there("DescribeTrainingJob", {{"TrainingJobName", name}});
}

// Gives the items under `key` in all the pages that `ask` gives. `token` names the next page.
json all_pages(json input, const char* key, const char* token, const auto& ask) {
  json items = json::array();
  for (json page = ask(input); !page.is_null(); page = ask(input)) {
    for (const json& item : page.value(key, json::array())) items.push_back(item);
    input[token] = page.value(token, json());
    if (input[token].is_null()) break;
  }
  return items;
}

// Tokens expire in a day, so a cursor is the last event's time and how many events had that time.
void read_stream(const Aws& aws, const std::string& stream, const std::string& host, json& cursor,
                 std::vector<LogLine>& lines) {
  if (cursor.is_null()) cursor = {{"time", 0}, {"events", 0}};
  json input{{"logGroupName", kLogGroup},
             {"logStreamName", stream},
             {"startFromHead", true},
             {"startTime", cursor["time"]}};
  int64_t seen = cursor["events"];
  for (bool is_last = false; !is_last;) {
    const json page = aws.logs("GetLogEvents", input);
    // A page may be empty and yet not the last. The last gives back the token that it was given.
    const json& token = page.at("nextForwardToken");
    is_last = std::exchange(input["nextToken"], token) == token;
    for (const json& event : page.at("events")) {
      if (seen-- > 0) continue;
      const json& time = event.at("timestamp");
      cursor = {{"time", time},
                {"events", cursor["time"] == time ? cursor["events"].get<int64_t>() + 1 : 1}};
      lines.push_back({time.get<double>() / 1000, host, event.at("message")});
    }
  }
}

void upload_source(const Plan& plan) {
  Tree code = snapshot_tree(plan);
  if (!plan.spec.has_requirements())
    std::erase_if(code.files, [](const auto& file) { return file.name == kToolkitRequirements; });
  if (needs_launcher(plan)) code.files.push_back({kLauncher, write_launcher(plan)});
  upload_archive(code, source_uri(plan, kSourceArchive));
}

class SageMakerBackend final : public CloudBackend {
 public:
  void complete(Plan& plan) const override {
    JobSpec& spec = plan.spec;
    check_for_cloud(plan, "s3://");
    refuse_unused(spec, {"gpus", "project", "scale_tier", "vertex_config"});
    check_machines(spec);
    if (spec.has_requirements() && spec.requirements != kToolkitRequirements)
      throw Error("SageMaker installs only {}, and not {}", kToolkitRequirements,
                  quote(spec.requirements));
    if (spec.distribution == "torch" && spec.processes_per_host > 0)
      throw Error("for `torch`, SageMaker starts one process for each GPU, or one")
          .with_hint("leave out processes_per_host");
    if (!spec.python.empty() && spec.python != "python3") note_unused(spec, {"python"});

    spec.region = aws_region(spec.region);
    // These two are the defaults of SageMaker's SDK.
    if (spec.volume_size == 0) spec.volume_size = 30;
    if (spec.time_limit == 0) spec.time_limit = 24 * 3600;
    if (spec.spot && spec.max_wait == 0) spec.max_wait = 2 * spec.time_limit;
    if (spec.max_wait > 0 && (!spec.spot || spec.max_wait < spec.time_limit))
      throw Error("max_wait is for --spot, and is at least the time limit of {} s",
                  spec.time_limit);
    if (spec.model_dir.empty() && !plan.model_dir.empty()) {
      plan.model_dir =
          spec.distribution == "mpi" ? "/opt/ml/model" : below(spec.output, spec.name + "/model");
    }
    training_request(plan);
  }

  [[nodiscard]] json describe(const Plan& plan) const override {
    return {{"request", training_request(plan)}};
  }

  void submit(const Plan& plan) const override {
    const JobSpec& spec = plan.spec;
    const Aws aws(spec.region);
    if (!describe_job(aws, spec.name).is_null()) throw name_taken(spec);
    json request = training_request(plan);
    request["RoleArn"] = aws.role_arn(spec.role);
    upload_source(plan);
    // SageMaker gives a name once, so a request that is repeated cannot make a second job.
    try {
      write_receipt(plan, aws.sagemaker("CreateTrainingJob", request).at("TrainingJobArn"));
    } catch (const Error& error) {
      // What it refused may have been the repeat of a request that it had accepted.
      const json receipt = trace_after(plan, error);
      if (receipt.is_null()) throw error.is_failure() ? creation_in_doubt(spec, error) : error;
      write_receipt(plan, receipt);
    }
  }

  [[nodiscard]] std::optional<FoundJob> find(const std::string& name,
                                             const JobSpec& where) const override {
    const std::string region = aws_region(where.region);
    const Aws aws(region);
    const json description = describe_job(aws, name);
    if (description.is_null()) return std::nullopt;
    FoundJob found{spec_of_training_job(description), time_in(description, "CreationTime"),
                   description.at("TrainingJobArn")};
    found.spec.region = region;
    const auto list = [&](const json& input) { return aws.sagemaker("ListTags", input); };
    for (const json& tag : all_pages({{"ResourceArn", found.receipt}}, "Tags", "NextToken", list))
      found.spec.tags.push_back(tag.value("Key", "") + "=" + tag.value("Value", ""));
    return found;
  }

  [[nodiscard]] std::map<std::string, std::filesystem::path> fetch_events(
      const JobRecord& job) const override {
    return fetch_remote_events(job, below(job.spec.output, job.spec.name + "/tensorboard-output"));
  }

 private:
  [[nodiscard]] json trace_after(const Plan& plan, const Error& error) const try {
    return trace(plan);
  } catch (const Error&) {
    throw creation_in_doubt(plan.spec, error);
  }

  // A job of this name is this one if it has this one's code.
  [[nodiscard]] json trace(const JobRecord& job) const override {
    const json description = describe_job(Aws(job.spec.region, Patience::kPoll), job.spec.name);
    const bool is_ours = !description.is_null() && spec_of_training_job(description).source_dir ==
                                                       source_uri(job, kSourceArchive);
    return is_ours ? description.at("TrainingJobArn") : json();
  }

  [[nodiscard]] JobStatus look(const JobRecord& job, const json& receipt) const override {
    const json description = describe_job(Aws(job.spec.region, Patience::kPoll), job.spec.name);
    if (description.is_null() || description.at("TrainingJobArn") != receipt) {
      throw Error("SageMaker has no job {}", receipt.get<std::string>())
          .with_hint("check that the credentials are of that account");
    }
    return status_of_training_job(description);
  }

  void cancel(const JobRecord& job, const json& receipt) const override {
    // With other credentials, the name could be that of another account's job.
    (void)look(job, receipt);
    Aws(job.spec.region).sagemaker("StopTrainingJob", {{"TrainingJobName", job.spec.name}});
  }

  [[nodiscard]] std::vector<LogLine> new_lines(const JobRecord& job, const json& /*receipt*/,
                                               json& cursor) const override {
    const Aws aws(job.spec.region, Patience::kPoll);
    const std::string prefix = job.spec.name + "/";
    // An account has no such group until one of its jobs has logged.
    const auto list = [&](const json& input) {
      return aws.logs("DescribeLogStreams", input, {"ResourceNotFoundException"});
    };
    std::vector<LogLine> lines;
    for (const json& stream :
         all_pages({{"logGroupName", kLogGroup}, {"logStreamNamePrefix", prefix}}, "logStreams",
                   "nextToken", list)) {
      // Such as NAME/algo-2-1700000000.
      const std::string name = stream.at("logStreamName");
      const std::string host = name.substr(0, name.rfind('-')).substr(name.find('/') + 1);
      read_stream(aws, name, job.spec.instances > 1 ? host : "", cursor[name], lines);
    }
    return lines;
  }
};

}  // namespace

const Backend& sagemaker_backend() {
  static const SageMakerBackend kBackend;
  return kBackend;
}

}  // namespace fitmill::jobs

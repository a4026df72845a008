#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fitmill/base/model_source.h"
#include "fitmill/jobs/client.h"

namespace fitmill::jobs {

/// What to serve: the model of a job, with its script and interpreter, or else `model.path`. The
/// other fields of `model` override the job's.
struct Deployment {
  std::string job;
  ModelSource model;
};

/// Where an endpoint runs and how it listens. This holds for all its versions.
struct EndpointOptions {
  std::string host = "127.0.0.1";
  /// 0 for a free one.
  uint16_t port = 0;
  /// What clients must send. Any host but loopback needs one.
  std::string token;
  /// Such as `serve.max_queue=100`.
  std::vector<std::string> settings;

  /// `local`, or `sagemaker`, which takes the members below in place of those above. Each is as in
  /// JobSpec, and if it is empty, that of the job that is deployed.
  std::string backend = "local";
  std::string instance_type;
  int64_t instances = 1;
  std::string role;
  std::string image;
  std::string region;
  std::string framework;
  std::string framework_version;
  std::string python_version;
  std::vector<std::string> subnets;
  std::vector<std::string> security_groups;
};

struct EndpointVersion {
  uint64_t number = 0;
  /// The job's name, or the model's path.
  std::string origin;
  double created = 0;
};

struct EndpointStatus {
  std::string name;
  /// `starting`, `serving`, or `down` if its server was killed or its machine restarted. On
  /// SageMaker also `updating`, `deleting`, `failed`, or `unknown` if it cannot be asked.
  std::string state;
  std::string url;
  bool has_token = false;
  std::optional<EndpointVersion> current;
  std::optional<EndpointVersion> previous;
  std::filesystem::path log;
  std::string backend = "local";
};

void to_json(nlohmann::json& json, const EndpointStatus& status);

struct Prediction {
  std::string body;
  std::string content_type;
  uint64_t version = 0;
};

/// A handle to a server that outlives this process. Thread-safe. Failures throw Error.
class Endpoint {
 public:
  /// Copies the model, and returns once it answers. If it cannot, this throws and leaves nothing.
  static Endpoint deploy(const std::string& name, const Deployment& deployment,
                         const EndpointOptions& options = {},
                         const std::filesystem::path& home = default_home());

  static Endpoint attach(const std::string& name,
                         const std::filesystem::path& home = default_home());

  /// By name.
  static std::vector<EndpointStatus> list(const std::filesystem::path& home = default_home());

  [[nodiscard]] EndpointStatus status() const;

  /// POSTs to /invocations. Throws the server's reason unless it answers 200.
  [[nodiscard]] Prediction predict(std::string_view body,
                                   const std::string& content_type = "application/json",
                                   const std::string& accept = "application/json") const;

  /// Swaps in a new version and drops no request. If that is refused, this throws and the old one
  /// goes on. A model that has no script keeps the one before it. Starts a server that is down.
  void update(const Deployment& deployment) const;

  /// Likewise swaps the current version and the previous one.
  void rollback() const;

  /// Starts a server that is down, on its current version and port.
  void restart() const;

  /// Lets the requests that have begun finish, and removes the server and its copies.
  void delete_endpoint() const;

 private:
  explicit Endpoint(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::filesystem::path folder_;
};

/// The server's side of an endpoint's folder.
class EndpointHost {
 public:
  explicit EndpointHost(std::filesystem::path folder);

  [[nodiscard]] std::string name() const { return folder_.filename(); }
  [[nodiscard]] const EndpointOptions& options() const { return options_; }

  /// Loads a model, and returns what swaps it in.
  using Loader = std::function<std::function<void()>(uint64_t version, const ModelSource& model)>;

  /// Loads each version that a client asks for, swaps it in if that client is still waiting, and
  /// tells it how that went. Returns on a deferred SIGINT or SIGTERM, or if the first is refused.
  void run(uint16_t port, const Loader& load) const;

 private:
  std::filesystem::path folder_;
  EndpointOptions options_;
};

}  // namespace fitmill::jobs

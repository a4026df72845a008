#pragma once

#include "jobs/cloud/http.h"

namespace fitmill::jobs {

/// Part of the error for a model, a config or an endpoint that is there.
inline constexpr std::string_view kExistsAlready = "already exist";

/// AWS's services in one region. Failures throw Error.
class Aws {
 public:
  /// Parts of the errors that a caller expects, such as "ResourceInUse".
  using Excuses = std::initializer_list<std::string_view>;

  explicit Aws(std::string region, Patience patience = Patience::kFull)
      : region_(std::move(region)), patience_(patience) {}

  /// These return null for an error that is excused. Any request may be sent more than once.
  // NOLINTNEXTLINE(*-nodiscard)
  nlohmann::json sagemaker(const char* operation, const nlohmann::json& input,
                           Excuses excuses = {}) const;
  [[nodiscard]] nlohmann::json logs(const char* operation, const nlohmann::json& input,
                                    Excuses excuses = {}) const;

  /// For an operation that describes or deletes. Null if there is no such thing.
  // NOLINTNEXTLINE(*-nodiscard)
  nlohmann::json if_there(const char* operation, const nlohmann::json& input) const;

  [[nodiscard]] std::string invocation_url(const std::string& endpoint) const;
  [[nodiscard]] HttpReply invoke(const std::string& endpoint, std::string_view body,
                                 const std::string& content_type, const std::string& accept) const;

  /// Asks IAM, unless `role` is an ARN already.
  [[nodiscard]] std::string role_arn(const std::string& role) const;

 private:
  struct Service;

  [[nodiscard]] std::string url_of(const Service& service) const;
  [[nodiscard]] HttpReply send(const Service& service, HttpRequest request) const;
  [[nodiscard]] nlohmann::json call(const Service& service, const char* operation,
                                    const nlohmann::json& input, Excuses excuses) const;

  static const Service kSageMaker;
  static const Service kRuntime;
  static const Service kLogs;
  static const Service kIam;

  std::string region_;
  Patience patience_;
};

}  // namespace fitmill::jobs

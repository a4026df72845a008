#pragma once

#include "jobs/sagemaker/hosted_model.h"

namespace fitmill::jobs {

/// An endpoint on SageMaker, with the methods of Endpoint. Its folder lists what was created there,
/// from before that is created, so that an interrupted call leaves nothing that `remove` misses.
/// Whoever changes it holds the folder's lock.
class HostedEndpoint {
 public:
  /// Makes a new endpoint's folder that of one on SageMaker.
  static void claim(const EndpointFolder& folder, const EndpointOptions& options);
  static bool owns(const EndpointFolder& folder);

  explicit HostedEndpoint(EndpointFolder folder);

  [[nodiscard]] EndpointStatus status() const;
  [[nodiscard]] Prediction predict(std::string_view body, const std::string& content_type,
                                   const std::string& accept) const;

  /// The first version creates the endpoint.
  void update(const Deployment& deployment);
  void rollback();

  /// Deletes all that it has on SageMaker.
  void remove();

 private:
  struct Ledger {
    JobSpec given;
    std::vector<HostedModel> models;
    /// 0 where there is none.
    uint64_t current = 0;
    uint64_t previous = 0;
    uint64_t highest = 0;

    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Ledger, given, models, current, previous, highest)
  };

  [[nodiscard]] const HostedModel* model(uint64_t number) const;
  [[nodiscard]] const std::string& region() const;
  /// The output of DescribeEndpoint, or null if SageMaker has none of this name.
  [[nodiscard]] nlohmann::json describe() const;
  /// The version that a description says is served, or 0 if it is none of this folder's.
  [[nodiscard]] uint64_t served_in(const nlohmann::json& description) const;
  /// Waits until SageMaker is no longer changing the endpoint, and brings the ledger up to date.
  nlohmann::json settle();
  void switch_to(uint64_t number);
  /// Deletes all versions but these.
  void keep_only(std::initializer_list<uint64_t> numbers);
  void save() const;

  EndpointFolder folder_;
  Ledger ledger_;
};

}  // namespace fitmill::jobs

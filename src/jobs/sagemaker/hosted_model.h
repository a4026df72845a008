#pragma once

#include "jobs/endpoints/folder.h"

namespace fitmill::jobs {

/// One version of an endpoint on SageMaker.
struct HostedModel {
  uint64_t number = 0;
  /// The job's name, or the model's URI.
  std::string origin;
  double created = 0;
  /// The name of both its Model and its EndpointConfig.
  std::string resource;
  /// Its machines, its image, and as `entry` its script, which is in the version's folder.
  JobSpec spec;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(HostedModel, number, origin, created, resource, spec)
};

/// Settles all of `model` but its number and resource, and returns the URI of its archive. What
/// `given` leaves open comes from the deployment's job, or else from `before`, if there is one.
std::string settle_model(const EndpointFolder& folder, const Deployment& deployment,
                         const JobSpec& given, const HostedModel* before, HostedModel& model);

/// Creates its Model and its EndpointConfig. A script is first packed with the archive at `uri`,
/// into a new one beside that.
void create_model(const EndpointFolder& folder, const HostedModel& model, std::string uri);

}  // namespace fitmill::jobs

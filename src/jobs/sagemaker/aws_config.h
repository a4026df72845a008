#pragma once

#include <string>

// Finds what AWS's own tools would: in the environment, or else in AWS_PROFILE's profile.
namespace fitmill::jobs {

struct AwsCredentials {
  std::string key;
  std::string secret;
  std::string session_token;
};

/// Throws if there are none.
AwsCredentials aws_credentials();

/// `given`, unless that is empty. Throws if there is none.
std::string aws_region(const std::string& given);

/// The domain of a region's hosts.
std::string aws_domain(const std::string& region);

}  // namespace fitmill::jobs

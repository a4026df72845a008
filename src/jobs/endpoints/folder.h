#pragma once

#include <filesystem>
#include <optional>

#include "fitmill/base/descriptor.h"
#include "fitmill/jobs/endpoint.h"

namespace fitmill::jobs {

/// Every process of an endpoint has the endpoint's id in this variable.
inline constexpr const char* kEndpointIdVariable = "FITMILL_ENDPOINT_ID";

/// The files through which an endpoint's server and its clients meet. Each has one kind of writer.
class EndpointFolder {
 public:
  static constexpr int kFormat = 1;

  /// Written once.
  struct Record {
    int format = kFormat;
    std::string id;
    std::string host;
    uint16_t port = 0;
    std::string token;
    std::vector<std::string> settings;

    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Record, format, id, host, port, token, settings)
  };

  /// Written once for each version. Paths in its own folder are relative.
  struct Version {
    std::string origin;
    double created = 0;
    ModelSource model;

    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Version, origin, created, model)
  };

  /// From a client.
  struct Order {
    std::string ticket;
    uint64_t version = 0;

    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Order, ticket, version)
  };

  /// From the server. Versions are 0 where there is none.
  struct State {
    uint16_t port = 0;
    uint64_t current = 0;
    uint64_t previous = 0;
    uint64_t highest = 0;
    /// Of the last order that it has dealt with, and why that was refused, if it was.
    std::string ticket;
    std::string refusal;
    bool is_failure = false;

    NLOHMANN_DEFINE_TYPE_INTRUSIVE(State, port, current, previous, highest, ticket, refusal,
                                   is_failure)
  };

  explicit EndpointFolder(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string name() const { return path_.filename(); }
  [[nodiscard]] std::filesystem::path home() const { return path_.parent_path().parent_path(); }
  /// The server attends to it, as a job's agent does.
  [[nodiscard]] std::filesystem::path log() const { return path_ / "log"; }
  /// A client attends to this while it waits for its order.
  [[nodiscard]] std::filesystem::path waiting() const { return path_ / "waiting"; }
  [[nodiscard]] std::filesystem::path versions() const { return path_ / "versions"; }
  [[nodiscard]] std::filesystem::path folder_of(uint64_t version) const {
    return versions() / std::to_string(version);
  }

  /// Throws if the endpoint is not there, or is of a later format.
  [[nodiscard]] Record record() const;
  [[nodiscard]] State state() const;
  [[nodiscard]] std::optional<Order> order() const;
  /// With absolute paths.
  [[nodiscard]] std::optional<Version> version(uint64_t number) const;

  void write(const Record& record) const;
  void write(const State& state) const;
  void write(const Order& order) const;
  void write(uint64_t number, const Version& version) const;

  /// Waits until no other client is changing the endpoint, and keeps them out.
  [[nodiscard]] Descriptor lock() const;

 private:
  std::filesystem::path path_;
};

}  // namespace fitmill::jobs

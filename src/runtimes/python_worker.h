#pragma once

#include <string>

#include "fitmill/base/descriptor.h"
#include "fitmill/base/process.h"
#include "fitmill/runtimes/runtime.h"

namespace fitmill {

/// A process that runs python/worker.py, and takes one call at a time. It is killed with this.
class PythonWorker {
 public:
  /// Starts it loading, and does not wait. `setup` says what to load.
  PythonWorker(Command command, const nlohmann::json& setup);
  ~PythonWorker();
  PythonWorker(const PythonWorker&) = delete;
  PythonWorker& operator=(const PythonWorker&) = delete;

  /// What it says once it has loaded the model, or nothing if it has not within `seconds`. Throws
  /// if it could not.
  std::optional<nlohmann::json> await_ready(double seconds);

  /// If it dies or takes too long, this throws and it is no longer alive.
  Message invoke(std::string_view body, std::string_view content_type, std::string_view accept,
                 double seconds);

  [[nodiscard]] bool is_alive();

 private:
  void send(const nlohmann::json& header, std::string_view body);
  nlohmann::json receive(std::string& body);
  void receive_bytes(std::span<char> out);
  [[nodiscard]] bool has_news(double seconds) const;
  Exit end();

  Descriptor socket_;
  pid_t pid_ = 0;
  std::optional<Exit> exit_;
};

}  // namespace fitmill

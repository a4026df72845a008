#include "runtimes/python_worker.h"

#include <poll.h>
#include <sys/socket.h>

#include <csignal>

#include "fitmill/base/file.h"
#include "fitmill/base/json.h"

namespace fitmill {
namespace {

// A message is these, a JSON header and a body.
using Sizes = std::array<uint64_t, 2>;

}  // namespace

PythonWorker::PythonWorker(Command command, const nlohmann::json& setup) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "open", "a socket");
  socket_ = Descriptor(ends[0]);
  const Descriptor theirs(ends[1]);
  // For a worker that is frozen in the middle of a message.
  const timeval patience{.tv_sec = 60};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(ends[0], SOL_SOCKET, option, &patience, sizeof(patience));
  command.input = theirs.number();
  command.output = STDERR_FILENO;
  pid_ = spawn(command);
  send(setup, "");
}

PythonWorker::~PythonWorker() { end(); }

Exit PythonWorker::end() {
  if (exit_) return *exit_;
  kill(-pid_, SIGKILL);
  return exit_.emplace(wait_for(pid_));
}

bool PythonWorker::is_alive() {
  // An idle worker says nothing, so any news is its end.
  if (!exit_ && has_news(0)) end();
  return !exit_;
}

bool PythonWorker::has_news(double seconds) const {
  pollfd watched{socket_.number(), POLLIN};
  return TEMP_FAILURE_RETRY(poll(&watched, 1, static_cast<int>(std::min(seconds * 1000, 2e9)))) > 0;
}

// A failure shows in the answer.
void PythonWorker::send(const nlohmann::json& header, std::string_view body) {
  const std::string text = json_text(header);
  const std::string start = std::string(bytes_of(Sizes{text.size(), body.size()})) + text;
  for (std::string_view part : {std::string_view(start), body}) {
    while (!part.empty()) {
      const ssize_t count =
          TEMP_FAILURE_RETRY(::send(socket_.number(), part.data(), part.size(), MSG_NOSIGNAL));
      if (count < 0) return;
      part.remove_prefix(count);
    }
  }
}

void PythonWorker::receive_bytes(std::span<char> out) {
  while (!out.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket_.number(), out.data(), out.size()));
    if (count <= 0) throw Error("the script's process {}", end().describe()).as_failure();
    out = out.subspan(count);
  }
}

nlohmann::json PythonWorker::receive(std::string& body) {
  Sizes sizes{};
  receive_bytes(writable_bytes_of(sizes));
  std::string header(sizes[0], '\0');
  receive_bytes(header);
  body.resize(sizes[1]);
  receive_bytes(body);
  return nlohmann::json::parse(header);
}

std::optional<nlohmann::json> PythonWorker::await_ready(double seconds) {
  if (!has_news(seconds)) return std::nullopt;
  std::string reason;
  nlohmann::json header = receive(reason);
  if (header.at("status") != 200)
    throw Error("the script cannot load the model: {}", printable(reason));
  return header;
}

Message PythonWorker::invoke(std::string_view body, std::string_view content_type,
                             std::string_view accept, double seconds) {
  send({{"content_type", content_type}, {"accept", accept}}, body);
  if (!has_news(seconds)) {
    end();
    throw Refusal(504, Error("the script did not answer within {} s", seconds).as_failure());
  }
  Message answer;
  const nlohmann::json header = receive(answer.body);
  const int status = header.at("status");
  if (const Error error("{}", answer.body); status != 200)
    throw Refusal(status, status >= 500 ? Error(error).as_failure() : error);
  answer.content_type = header.at("content_type");
  return answer;
}

}  // namespace fitmill

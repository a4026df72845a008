#include "jobs/log_reader.h"

#include <algorithm>

#include "fitmill/base/error.h"
#include "fitmill/base/file.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/backend.h"
#include "jobs/agent/hosts.h"

namespace fitmill::jobs {
namespace {

// Far longer than any line that has a host's name before it.
constexpr uint64_t kBlock = uint64_t{1} << 20;

std::string read_part(const File& file, uint64_t begin, uint64_t end) {
  std::string text(end - begin, '\0');
  file.read_at(begin, text);
  return text;
}

// Where the last `count` lines that are wanted start.
uint64_t start_of_tail(const File& file, size_t count, const auto& is_wanted) {
  uint64_t end = file.size();
  while (count > 0 && end > 0) {
    const uint64_t begin = end - std::min(end, kBlock);
    const std::string block = read_part(file, begin, end);
    std::string_view rest = block;
    while (count > 0 && !rest.empty()) {
      const size_t start = rest.substr(0, rest.size() - 1).rfind('\n') + 1;
      // The line may begin in the block before. One that fills a block counts as several.
      if (start == 0 && begin > 0 && rest.size() < block.size()) break;
      if (is_wanted(rest.substr(start))) --count;
      rest = rest.substr(0, start);
    }
    end = begin + rest.size();
  }
  return end;
}

}  // namespace

LogReader::LogReader(const JobRecord& job, LogOptions options)
    : job_(job), options_(std::move(options)) {
  const std::vector<std::string> hosts = host_names(job.spec);
  if (!options_.host.empty() && !std::ranges::contains(hosts, options_.host))
    throw Error("the job has no host {}", quote(options_.host))
        .with_hint("it has {}", quote_some(hosts));
  if (hosts.size() == 1) options_.host.clear();
}

bool LogReader::is_wanted(std::string_view line) const {
  const std::string& host = options_.host;
  return host.empty() ||
         (line.starts_with('[') && line.substr(1, line.find_first_of(" ]") - 1) == host);
}

void LogReader::read(const LogSink& sink) {
  const std::filesystem::path path = backend_named(job_.spec.backend).fetch_log(job_);
  if (!std::filesystem::exists(path)) return;
  const File file(path);
  if (const auto tail = std::exchange(options_.tail, std::nullopt))
    offset_ = start_of_tail(file, *tail, [&](std::string_view line) { return is_wanted(line); });

  for (const uint64_t size = file.size(); offset_ < size;) {
    const std::string block = read_part(file, offset_, std::min(size, offset_ + kBlock));
    if (options_.host.empty()) {
      sink(block);
      offset_ += block.size();
      continue;
    }
    size_t start = 0;
    for (size_t end = 0; (end = block.find('\n', start) + 1) != 0; start = end) {
      if (const auto line = std::string_view(block).substr(start, end - start); is_wanted(line))
        sink(line);
    }
    if (start == 0) return;
    offset_ += start;
  }
}

}  // namespace fitmill::jobs

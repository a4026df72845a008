#include "jobs/kubernetes/kubectl.h"

#include <re2/re2.h>

#include <algorithm>
#include <sstream>

#include "fitmill/base/text.h"
#include "jobs/kubernetes/objects.h"
#include "jobs/scheduler.h"

namespace fitmill::jobs {

using nlohmann::json;

Kubectl Kubectl::for_spec(const JobSpec& spec) {
  const json config = Kubectl().get({"config", "view"});
  Kubectl kubectl{config.value("current-context", ""), spec.space};
  for (const json& named : config.value("contexts", json::array())) {
    if (kubectl.space.empty() && named.at("name") == kubectl.context)
      kubectl.space = named.at("context").value("namespace", "default");
  }
  return kubectl;
}

std::string Kubectl::run(std::vector<std::string> arguments, std::string_view input) const {
  arguments.insert(arguments.begin(), find_client("kubectl", "kubernetes"));
  if (!context.empty())
    arguments.insert(arguments.end(), {"--context=" + context, "--request-timeout=30s"});
  if (!space.empty()) arguments.push_back("--namespace=" + space);
  return run_client(std::move(arguments), input);
}

json Kubectl::get(std::vector<std::string> arguments, std::string_view input) const {
  arguments.emplace_back("--output=json");
  // Warnings may come before it and after.
  const std::string output = "\n" + run(std::move(arguments), input);
  const size_t start = std::min(output.find("\n{"), output.size());
  json value = json::parse(output.substr(start, output.rfind("\n}") + 2 - start), nullptr, false);
  if (!value.is_object()) throw Error("kubectl gave no JSON: {}", quote(trim(output))).as_failure();
  return value;
}

// Logs can be asked for only from a whole second on, so a cursor also counts that second's lines.
void Kubectl::append_logs(const JobRecord& job, std::span<const std::string> pods,
                          json& cursors) const {
  static const RE2 kStamp(R"((\d{4}-\d\d-\d\dT[\d:]{8})\.\d+(\S+) )", RE2::Latin1);
  std::vector<std::pair<std::string, std::string>> lines;
  json moved = cursors;
  for (const std::string& pod : pods) {
    json& cursor = moved[pod];
    std::vector<std::string> arguments{"logs", pod, "--timestamps",
                                       fmt::format("--container={}", kContainer)};
    if (!cursor.is_null())
      arguments.push_back("--since-time=" + cursor["second"].get<std::string>());
    size_t seen = cursor.is_null() ? 0 : cursor["lines"].get<size_t>();
    std::istringstream output(run(std::move(arguments)));
    for (std::string line; std::getline(output, line);) {
      absl::string_view text = line;
      std::string second;
      std::string zone;
      if (!RE2::Consume(&text, kStamp, &second, &zone) ||
          std::exchange(seen, seen - std::min<size_t>(seen, 1)) > 0)
        continue;
      second += zone;
      cursor = {{"second", second},
                {"lines", cursor["second"] == second ? cursor["lines"].get<size_t>() + 1 : 1}};
      lines.emplace_back(line.substr(0, line.size() - text.size()), text);
    }
  }
  std::ranges::stable_sort(lines, {},
                           [](const auto& line) { return std::string_view(line.first); });
  std::string text;
  for (const auto& [stamp, line] : lines) text.append(line) += '\n';
  append_to_log(job, text);
  cursors = moved;
}

}  // namespace fitmill::jobs

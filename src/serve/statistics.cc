#include "serve/statistics.h"

#include <unistd.h>

#include <fstream>

#include "serve/protocols/protocol.h"

namespace fitmill::serve {
namespace {

class Page {
 public:
  void begin(std::string name, const char* type, const char* help) {
    name_ = std::move(name);
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help, type);
  }
  /// `detail` follows the name: a suffix, labels, or both.
  void add(auto value, std::string_view detail = "") {
    text += fmt::format("{}{} {}\n", name_, detail, value);
  }

  std::string text;

 private:
  std::string name_;
};

std::string feature_label(std::string_view name) {
  std::string escaped;
  for (const char c : name) {
    if (c == '\\' || c == '"' || c == '\n') escaped += '\\';
    escaped += c == '\n' ? 'n' : c;
  }
  return fmt::format(R"({{feature="{}"}})", escaped);
}

void add_health(const std::vector<FeatureHealth>& features, Page& page) {
  const auto add = [&](const char* name, const char* type, const char* help, const auto& figure) {
    page.begin(fmt::format("fitmill_feature_{}", name), type, help);
    for (const FeatureHealth& feature : features) {
      if (const std::optional value = std::invoke(figure, feature))
        page.add(*value, feature_label(feature.name));
    }
  };
  const auto share = [](std::optional<uint64_t> count, uint64_t rows) {
    return count && rows > 0 ? std::optional(static_cast<double>(*count) / rows) : std::nullopt;
  };
  add("missing_total", "counter", "Rows with no value.", &FeatureHealth::missing);
  add("missing_rate", "gauge", "Their share since this version was loaded.",
      [&](const FeatureHealth& one) { return share(one.missing, one.rows); });
  add("training_missing_rate", "gauge", "Their share of the training rows.",
      &FeatureHealth::missing_in_training);
  add("unseen_total", "counter", "Rows with a value that training did not meet.",
      &FeatureHealth::unseen);
  add("unseen_rate", "gauge", "Their share since this version was loaded.",
      [&](const FeatureHealth& one) { return share(one.unseen, one.rows); });
  add("training_unseen_rate", "gauge", "Their share of the validation rows.",
      &FeatureHealth::unseen_in_training);
}

void add_version(const Version& version, Page& page) {
  const auto [batches, rows, queued] = version.counts();
  page.begin("fitmill_model_version", "gauge", "The version that answers.");
  page.add(version.number());
  page.begin("fitmill_queued_requests", "gauge", "Requests that wait for a thread or a script.");
  page.add(queued);
  page.begin("fitmill_batches_total", "counter", "Batches of requests that this version has run.");
  page.add(batches);
  if (version.runtime() == nullptr) return;
  page.begin("fitmill_rows_total", "counter", "Rows that this version has been given.");
  page.add(rows);
  if (const auto features = version.runtime()->health(); !features.empty())
    add_health(features, page);
}

}  // namespace

void Statistics::record(size_t thread, const Exchange& exchange) {
  Shard& shard = shards_[thread];
  const double seconds = exchange.clock.seconds();
  const std::scoped_lock lock(shard.mutex);
  ++shard.requests[{exchange.verb, exchange.reply.status}];
  if (exchange.verb == Verb::kNone) return;
  ++shard.durations[std::ranges::lower_bound(kBounds, seconds) - kBounds.begin()];
  shard.seconds += seconds;
}

std::string Statistics::render(const Version* version) const {
  std::map<std::pair<std::string_view, int>, uint64_t> requests;
  Shard sum;
  for (const Shard& shard : shards_) {
    const std::scoped_lock lock(shard.mutex);
    for (const auto& [key, count] : shard.requests)
      requests[{key.first == Verb::kNone ? "other" : protocol_of(key.first).name, key.second}] +=
          count;
    std::ranges::transform(sum.durations, shard.durations, sum.durations.begin(), std::plus());
    sum.seconds += shard.seconds;
  }
  Page page;
  page.begin("fitmill_requests_total", "counter", "Requests that have been answered.");
  for (const auto& [key, count] : requests)
    page.add(count, fmt::format(R"({{protocol="{}",status="{}"}})", key.first, key.second));
  page.begin("fitmill_request_seconds", "histogram",
             "From a whole request for predictions to its reply.");
  uint64_t count = 0;
  for (size_t i = 0; i < sum.durations.size(); ++i)
    page.add(count += sum.durations[i],
             fmt::format(R"(_bucket{{le="{}"}})",
                         i < kBounds.size() ? fmt::to_string(kBounds[i]) : "+Inf"));
  page.add(sum.seconds, "_sum");
  page.add(count, "_count");
  page.begin("fitmill_connections", "gauge", "Open connections.");
  page.add(connections.load());

  std::array<int64_t, 2> pages{};
  std::ifstream("/proc/self/statm") >> pages[0] >> pages[1];
  page.begin("process_resident_memory_bytes", "gauge",
             "With the mapped weights, and without a script's workers.");
  page.add(pages[1] * getpagesize());
  if (version != nullptr) add_version(*version, page);
  return page.text;
}

}  // namespace fitmill::serve

#include "bundle/probes.h"

#include <fmt/ranges.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>

#include "fitmill/base/json.h"
#include "fitmill/features/named_rows.h"
#include "fitmill/kernels/elementwise.h"

namespace fitmill {
namespace {

using Rows = std::vector<std::vector<std::string>>;

// CPUs round differently.
constexpr double kTolerance = 1e-3;

// While it lives, a lookup in a mapped file reads only its own page from the disk. Otherwise the
// system reads megabytes around each, which pays only if many more will follow.
class FewLookups {
 public:
  explicit FewLookups(std::span<const std::byte> bytes) : bytes_(bytes) { advise(MADV_RANDOM); }
  ~FewLookups() { advise(MADV_NORMAL); }
  FewLookups(const FewLookups&) = delete;
  FewLookups& operator=(const FewLookups&) = delete;

 private:
  void advise(int advice) const {
    const size_t before = reinterpret_cast<uintptr_t>(bytes_.data()) % getpagesize();
    madvise(const_cast<std::byte*>(bytes_.data()) - before, before + bytes_.size(), advice);
  }

  std::span<const std::byte> bytes_;
};

// The rows as they stand try the encoder. Their made-up values are seldom in the table, so they
// are scored once more with keys that are.
std::vector<float> score(const Rows& cells, std::span<const Key> known_keys, const Encoder& encoder,
                         const Network& network) {
  Batch batch;
  if (encoder.encoding().schema.is_sparse) {
    std::vector<SparseRow> rows(cells.size());
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = {{i, 1}, {i + 1, 0.5}, {10 * i + 5, 3}};
    encode_sparse_rows(encoder, rows, {0, rows.size()}, batch);
  } else if (!encoder.encoding().schema.is_table()) {
    std::vector<float> values(cells.size() * encoder.layout().numbers);
    kernels::fill_uniform(0, 2, values);
    const ArrayEncoding& array = encoder.encoding().array;
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = array.means[i % array.means.size()] +
                  values[i] * array.deviations[i % array.means.size()];
    encode_array_rows(encoder, values, {0, cells.size()}, batch);
  } else {
    encode_named_rows(encoder, encoder.encoding().feature_names(), cells, {0, cells.size()}, batch);
  }
  Input input;
  std::vector<float> scores;
  network.score(batch, input, scores);

  for (size_t i = 0; i < batch.keys.size() && !known_keys.empty(); ++i) {
    batch.keys[i] = known_keys[i % known_keys.size()];
  }
  std::vector<float> more;
  network.score(batch, input, more);
  scores.insert(scores.end(), more.begin(), more.end());
  return scores;
}

}  // namespace

nlohmann::json make_probes(const Encoder& encoder, const Network& network) {
  Rows rows;
  for (const std::string cell : {"", "0", "1.0", "-37.5"}) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const Feature& feature : encoder.encoding().features) {
      if (feature.is_time && !cell.empty()) {
        row.push_back(fmt::format("2026-01-0{0}T0{0}:00Z", rows.size()));
        continue;
      }
      const size_t items = feature.vector ? feature.vector->means.size() : 3;
      const bool is_single = cell.empty() || (!feature.vector && !feature.list);
      row.push_back(is_single ? cell
                              : fmt::format("[{}]", fmt::join(std::vector(items, cell), ",")));
    }
  }
  const std::vector<Key> keys = network.table.index().some_keys(32);
  const std::vector<float> scores = score(rows, keys, encoder, network);

  return {{"rows", rows}, {"keys", keys}, {"scores", scores}};
}

void replay_probes(const nlohmann::json& probes, const Encoder& encoder, const Network& network) {
  const FewLookups few(network.table.index().bytes());
  std::vector<Key> keys;
  for (const auto& key : probes.at("keys")) keys.push_back(count_in(key));
  const auto expected = probes.at("scores").get<std::vector<float>>();
  const auto scores = score(probes.at("rows").get<Rows>(), keys, encoder, network);
  std::vector<double> units;
  for (const Head& head : network.heads.all())
    units.insert(units.end(), head.offsets.size(), head.scale);
  for (size_t i = 0; i < scores.size(); ++i) {
    const double unit = std::max<double>(units[i % units.size()], std::abs(expected.at(i)));
    if (!(std::abs(scores[i] - expected[i]) <= kTolerance * unit)) {
      throw Error("probe row {} scores {}, and scored {} when the model was saved",
                  i / units.size(), scores[i], expected[i]);
    }
  }
}

}  // namespace fitmill

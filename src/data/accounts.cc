#include "fitmill/data/accounts.h"

#include <nlohmann/json.hpp>

#include "data/format.h"
#include "fitmill/base/log.h"
#include "fitmill/data/csv_cells.h"
#include "fitmill/storage/transfer.h"

namespace fitmill {
namespace {

std::string describe(const FileAccount& account) {
  return fmt::format("{}: {} rows read = {} used + {} rejected", printable(account.path),
                     with_commas(account.used + account.rejected), with_commas(account.used),
                     with_commas(account.rejected));
}

// The error's first line, without its place.
std::string_view reason_for(const Source& source, const Rejection& rejection) {
  const Location where =
      source.format_of(rejection.file)->locate(source.files()[rejection.file].path, rejection.line);
  std::string_view reason = rejection.error.what();
  if (const std::string place = Error(where, "").what(); reason.starts_with(place))
    reason.remove_prefix(place.size());
  return reason.substr(0, reason.find('\n'));
}

}  // namespace

void to_json(nlohmann::json& json, const FileAccount& account) {
  json = {{"path", printable(account.path)},
          {"read", account.used + account.rejected},
          {"used", account.used},
          {"rejected", account.rejected}};
}

std::vector<FileAccount> account_for(const Source& source) {
  constexpr size_t kMostListed = 20;
  std::vector<FileAccount> accounts;
  for (const FileInfo& file : source.files()) accounts.push_back({file.path});
  for (const Chunk& chunk : source.chunks()) accounts[chunk.file].used += chunk.row_count;
  for (const Rejection& rejection : source.rejections()) ++accounts[rejection.file].rejected;

  size_t listed = 0;
  for (const FileAccount& account : accounts) {
    if ((accounts.size() <= kMostListed || account.rejected > 0) && listed++ < kMostListed)
      log::write(describe(account));
  }
  if (accounts.size() > 1) {
    log::write(describe({fmt::format("All {} files", with_commas(accounts.size())),
                         source.row_count(), source.rejections().size()}));
  }
  return accounts;
}

void write_rejections(std::span<const Source* const> sources, const DataOptions& options,
                      const std::string& otherwise) {
  const std::string& uri = options.rejects_file.empty() ? otherwise : options.rejects_file;
  CsvCells cells(/*verbatim=*/false);
  std::string text = "file,line,reason,row\n";
  size_t count = 0;
  for (const Source* const source : sources) {
    for (const Rejection& rejection : source->rejections()) {
      cells.add(source->files()[rejection.file].path, text);
      cells.add(std::to_string(rejection.line), text);
      cells.add(reason_for(*source, rejection), text);
      cells.add(trim(rejection.text), text);
      text.back() = '\n';
      ++count;
    }
  }
  if (count == 0) return;
  for (const Source* const source : sources) refuse_to_replace(source->files(), uri);
  write_to(uri, [&](const std::filesystem::path& path) { write_file(path, text); });
  log::warn("{} bad row(s) were left out. They are in {}, with the reasons.", with_commas(count),
            printable(uri));
}

}  // namespace fitmill

#include "estimator/numbered_folders.h"

#include <algorithm>

#include "fitmill/base/file.h"
#include "fitmill/base/text.h"

namespace fitmill {

namespace fs = std::filesystem;

std::vector<uint64_t> NumberedFolders::steps() const {
  std::vector<uint64_t> found;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(parent, absent)) {
    const std::string name = entry.path().filename();
    const auto step =
        parse<uint64_t>(std::string_view(name).substr(std::min(prefix.size(), name.size())));
    if (step && entry.path() == path_of(*step)) found.push_back(*step);
  }
  std::ranges::sort(found, std::greater());
  return found;
}

void NumberedFolders::add(uint64_t step, size_t keep,
                          const std::function<void(const fs::path&)>& fill) const {
  const fs::path draft = draft_path(path_of(step));
  try {
    make_folder(draft);
    fill(draft);
    rename_durably(draft, path_of(step));
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
    throw;
  }
  prune(keep);
}

void NumberedFolders::prune(size_t keep) const {
  const std::vector<uint64_t> all = steps();
  for (size_t i = keep; i < all.size(); ++i)
    fs::rename(path_of(all[i]), draft_path(path_of(all[i])));
  remove_drafts(parent);
}

}  // namespace fitmill

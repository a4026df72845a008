#include "fitmill/jobs/upload.h"

#include <algorithm>

#include "fitmill/base/file.h"
#include "fitmill/base/signals.h"
#include "fitmill/base/thread_pool.h"
#include "fitmill/storage/transfer.h"
#include "fitmill/storage/uri.h"
#include "jobs/tree.h"
#include "storage/object_store.h"

namespace fitmill::jobs {

namespace fs = std::filesystem;

std::string upload_data(const fs::path& source, const std::string& folder) {
  if (!fs::exists(source)) throw Error(Location{source}, "there is no such file or folder");
  const std::string name = fs::is_directory(source) ? "" : source.filename();
  Tree tree;
  tree.add(source, name);
  if (!tree.unreadable.empty()) throw Error(Location{tree.unreadable[0]}, "this cannot be read");
  if (tree.files.empty()) throw Error(Location{source}, "this folder has no files to upload");

  std::string top =
      below(is_remote(folder) ? folder : fs::absolute(plain_path(folder)).string(), "");
  top.pop_back();
  if (is_remote(top)) {
    ThreadPool pool(std::min(tree.files.size(), kRequestsAtOnce));
    pool.run(tree.files.size(), [&](size_t task, size_t /*thread*/) {
      throw_if_interrupted();
      upload(tree.files[task].source, below(top, tree.files[task].name));
    });
  } else {
    tree.populate(top, [](const fs::path& file, const fs::path& target) {
      throw_if_interrupted();
      const fs::path draft = draft_path(target);
      clone_file(file, draft);
      fs::rename(draft, target);
    });
  }
  return name.empty() ? top : below(top, name);
}

}  // namespace fitmill::jobs

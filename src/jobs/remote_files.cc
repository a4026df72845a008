#include "jobs/remote_files.h"

#include "fitmill/base/archive_reader.h"
#include "fitmill/base/archive_writer.h"
#include "fitmill/storage/transfer.h"
#include "fitmill/storage/uri.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {

namespace fs = std::filesystem;

Tree snapshot_tree(const JobRecord& job) {
  make_folder(JobFolder(job).snapshot());
  Tree code;
  code.add(JobFolder(job).snapshot(), "");
  return code;
}

void fetch_snapshot(const JobRecord& job) {
  const fs::path snapshot = JobFolder(job).snapshot();
  if (fs::exists(snapshot)) return;
  const fs::path draft = draft_path(snapshot);
  extract_archive(LocalModel(job.spec.source_dir).path(), draft);
  // Another process may have been first.
  if (rename(draft.c_str(), snapshot.c_str()) != 0) remove_tree(draft);
}

void upload_archive(const Tree& tree, const std::string& uri) {
  write_to(uri, [&](const fs::path& path) {
    ArchiveWriter archive(path);
    for (const std::string& folder : tree.folders) archive.add_folder(folder);
    for (const Tree::File& file : tree.files) archive.add_file(file.name, file.source);
    archive.commit();
  });
}

std::map<std::string, fs::path> fetch_remote_events(const JobRecord& job, const std::string& uri) {
  const fs::path folder = job.folder / "events";
  std::vector<RemoteFile> files = list_remote(below(uri, ""));
  std::erase_if(files, [&](const RemoteFile& file) {
    std::error_code absent;
    if (fs::file_size(folder / file.name, absent) == file.object.size) return true;
    fs::remove(folder / file.name);
    return false;
  });
  download(files, folder);
  return {{"tensorboard", folder}};
}

}  // namespace fitmill::jobs

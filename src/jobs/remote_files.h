#pragma once

#include <map>

#include "fitmill/jobs/plan.h"
#include "jobs/tree.h"

// The files of a job that runs where this machine's cannot be seen.
namespace fitmill::jobs {

/// The job's snapshot, as it is on the disk.
Tree snapshot_tree(const JobRecord& job);

/// Gives a job that was adopted its snapshot, from the archive that its `source_dir` names.
void fetch_snapshot(const JobRecord& job);

/// Uploads a tree as a tar.gz.
void upload_archive(const Tree& tree, const std::string& uri);

/// `Backend::fetch_events`, for event files that are in the remote folder `uri`.
std::map<std::string, std::filesystem::path> fetch_remote_events(const JobRecord& job,
                                                                 const std::string& uri);

}  // namespace fitmill::jobs

#pragma once

#include "jobs/agent/hosts.h"

// A job's dealings with object stores. Their clients start threads, which the agent must not have,
// so each of these is the body of a child.
namespace fitmill::jobs {

/// Downloads a host's share of a remote channel.
void fetch_channel(const Plan& plan, const Host& host, const Channel& channel,
                   const std::filesystem::path& target);

/// Whether a script's checkpoints are written to a local folder, and copied to a store from there.
bool mirrors_checkpoints(const Plan& plan);

/// Whether it has such checkpoints, or a remote output.
bool has_remote_results(const Plan& plan);

/// Refuses a remote output that exists already, and downloads the checkpoints.
void prepare_remote_results(const Plan& plan);

/// Whether that has succeeded. Until then, an upload could replace what is there.
bool may_upload(const Plan& plan);

/// Every few seconds, uploads the checkpoints that have been left alone for as long. It never
/// returns.
void keep_uploading_checkpoints(const Plan& plan);

/// Puts the best model of an engine's remote model dir where a script would have saved its own.
void fetch_model(const Plan& plan);

/// Uploads the last checkpoints, and the job's output dir if the spec's `output` is remote.
void upload_results(const Plan& plan);

/// Where a file of the output dir is once the results have been uploaded. Empty stays empty.
std::string uploaded_uri(const Plan& plan, const std::filesystem::path& file);

}  // namespace fitmill::jobs

#pragma once

#include <span>
#include <string>

#include "fitmill/jobs/client.h"

// How the job commands show what they find.
namespace fitmill::cli {

void print_json(const nlohmann::json& value, int indent = -1);

/// The record and the status, in one object.
nlohmann::json as_json(const jobs::Job& job, const jobs::JobStatus& status);

std::string describe(const jobs::Job& job, const jobs::JobStatus& status);

void print_list(std::span<const jobs::JobSummary> jobs, bool json);

/// Writes a log to a stream as it comes.
jobs::LogSink log_to(std::FILE* stream);

/// Shows a job's log until it ends, and then its result. Throws unless it completed.
void follow(const jobs::Job& job, const jobs::LogOptions& options, bool json);

}  // namespace fitmill::cli

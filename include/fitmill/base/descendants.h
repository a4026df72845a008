#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace fitmill {

struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
};

/// Every process in sight.
std::vector<ProcessInfo> list_processes();

/// From now on, a descendant whose parent ends becomes this process's child, so none can get away
/// by detaching.
void adopt_orphans();

bool has_children();

/// Kills and reaps every descendant of a process that adopts orphans. After ten seconds it gives up
/// on those that cannot be killed, such as one that waits on a hung disk.
void kill_descendants();

/// Kills every other process that was started with this variable, whoever its parent is now.
void kill_marked(const std::string& name, const std::string& value);

}  // namespace fitmill

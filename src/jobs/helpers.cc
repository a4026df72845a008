#include "jobs/helpers.h"

#include <python_files.h>

#include "fitmill/base/file.h"
#include "jobs/job_folder.h"

namespace fitmill::jobs {

namespace fs = std::filesystem;

void write_helpers(const fs::path& folder) {
  make_folder(folder);
  for (const auto& [name, text] : kPythonFiles) write_quickly(folder / name, text);
}

std::vector<std::string> install_command(const JobSpec& spec, const fs::path& helpers,
                                         const fs::path& home, const fs::path& link) {
  return {spec.python,           "-u", helpers / "install_requirements.py", spec.requirements,
          home / "environments", link};
}

}  // namespace fitmill::jobs

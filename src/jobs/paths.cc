#include "jobs/paths.h"

#include "fitmill/base/error.h"
#include "fitmill/storage/uri.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

void anchor(std::string& uri, const fs::path& base) {
  uri = plain_path(uri);
  if (uri.empty() || is_remote(uri)) return;
  if (uri.starts_with("~/")) uri.replace(0, 1, own_environment()["HOME"]);
  fs::path path = base / uri;
  // After a link, `..` is not the folder before it.
  const bool climbs = path.string().contains("/..");
  path = climbs ? fs::weakly_canonical(path) : path.lexically_normal();
  uri = path.has_filename() ? path : path.parent_path();
}

}  // namespace

void check_local(const std::string& uri) {
  if (is_remote(uri)) throw Error(Location{uri}, "a job's code must be on this machine");
}

std::string beside_python(const JobSpec& spec, const std::string& search_path) {
  return spec.python.empty() ? search_path
                             : fs::path(spec.python).parent_path().string() + ":" + search_path;
}

void anchor_paths(JobSpec& spec, const fs::path& base) {
  if (spec.runs_engine() && spec.source_dir.empty() && !spec.settings.empty())
    spec.source_dir = ".";
  for (std::string* const path : {&spec.source_dir, &spec.output, &spec.checkpoint_dir,
                                  &spec.pod_template, &spec.vertex_config})
    anchor(*path, base);
  for (std::string& dependency : spec.dependencies) anchor(dependency, base);
  for (auto& [name, channel] : spec.inputs) anchor(channel.uri, base);
  if (spec.model_dir != kNone) anchor(spec.model_dir, base);
  if (spec.python.contains('/')) {
    // An interpreter finds its virtual environment by the name of its link, so that must stay.
    std::string folder = fs::path(spec.python).parent_path() / "";
    anchor(folder, base);
    spec.python = folder / fs::path(spec.python).filename();
  }

  // These two start from the source dir, unless they are only found from `base`.
  for (std::string* const path : {&spec.entry, &spec.requirements}) {
    if (path->empty() || *path == kNone || (path == &spec.entry && spec.module)) continue;
    if (!spec.source_dir.empty() && fs::exists(fs::path(spec.source_dir) / *path)) continue;
    std::string anchored = *path;
    anchor(anchored, base);
    if (fs::exists(anchored)) *path = anchored;
  }
}

std::string remote_checkpoint_dir(const JobSpec& spec) {
  return spec.checkpoint_dir.empty() ? below(spec.output, spec.name + "/checkpoints")
                                     : spec.checkpoint_dir;
}

fs::path path_within(const fs::path& path, const fs::path& folder) {
  fs::path relative = path.lexically_normal().lexically_relative(folder);
  if (relative.empty() || *relative.begin() == "..")
    relative = (fs::weakly_canonical(path.parent_path()) / path.filename())
                   .lexically_relative(fs::weakly_canonical(folder));
  return relative.empty() || *relative.begin() == ".." ? fs::path() : relative;
}

}  // namespace fitmill::jobs

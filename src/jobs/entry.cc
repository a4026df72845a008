#include "jobs/entry.h"

#include <re2/re2.h>

#include <algorithm>

#include "fitmill/base/error.h"
#include "fitmill/base/file.h"
#include "fitmill/base/text.h"
#include "fitmill/jobs/backend.h"
#include "jobs/paths.h"

namespace fitmill::jobs {
namespace {

namespace fs = std::filesystem;

std::string start_of(const fs::path& path) {
  const File file(path);
  std::string text(std::min<uint64_t>(file.size(), uint64_t{1} << 20), '\0');
  file.read_at(0, text);
  return text;
}

fs::path module_file(const JobSpec& spec) {
  if (spec.entry.contains('/')) return {};
  std::string name = spec.entry;
  std::ranges::replace(name, '.', '/');
  fs::path top = spec.source_dir;
  for (const fs::path dependency : spec.dependencies) {
    if (name.starts_with(dependency.filename().string() + '/')) top = dependency.parent_path();
  }
  if (top.empty()) return {};
  for (const char* const ending : {".py", "/__main__.py"}) {
    if (fs::path file = top / (name + ending); fs::is_regular_file(file)) return file;
  }
  return {};
}

std::string search_path(const JobSpec& spec) {
  return spec.env.contains("PATH") ? spec.env.at("PATH") : own_environment()["PATH"];
}

EntryKind kind_of_file(const fs::path& file) {
  if (file.extension() == ".py") return EntryKind::kPython;
  const std::string text = start_of(file);
  const bool is_script = text.starts_with("#!") || file.extension() == ".sh";
  if (!is_script && access(file.c_str(), X_OK) != 0) {
    throw Error(Location{file}, "this is not a .py or .sh file, a job spec or a program")
        .with_hint("start it with a #! line that names its interpreter");
  }
  if (is_script &&
      (text.substr(0, text.find('\n')).ends_with('\r') || text.starts_with("\xEF\xBB\xBF"))) {
    throw Error(Location{file, 1}, "this script has Windows line endings or a byte order mark")
        .with_hint("save it with LF endings as plain UTF-8, or run dos2unix on it");
  }
  return is_script && !text.starts_with("#!") ? EntryKind::kShell : EntryKind::kProgram;
}

void find_entry(Plan& plan) {
  JobSpec& spec = plan.spec;
  const fs::path file = fs::path(spec.source_dir) / spec.entry;
  const bool is_file = !spec.module && file.is_absolute() && fs::is_regular_file(file);
  if (spec.module || (!is_file && !module_file(spec).empty())) {
    plan.kind = EntryKind::kModule;
    plan.entry = spec.entry;
    return;
  }
  if (!is_file) {
    const auto program = find_program(spec.entry, beside_python(spec, search_path(spec)));
    if (!program || file.extension() == ".py") {
      throw Error(Location{file}, "there is no such entry point")
          .with_hint("name a file, a program on the PATH, or a module in the --source-dir");
    }
    plan.kind = EntryKind::kProgram;
    plan.entry = *program;
    return;
  }

  plan.kind = kind_of_file(file);
  // A compiled program may look for libraries beside itself, so it is not moved on its own.
  const bool is_compiled = plan.kind == EntryKind::kProgram && !start_of(file).starts_with("#!");
  plan.entry = spec.source_dir.empty() ? file.filename() : path_within(file, spec.source_dir);
  if (is_compiled && (spec.source_dir.empty() || plan.entry.empty())) plan.entry = file;
  if (plan.entry.empty())
    throw Error(Location{file}, "the entry point is outside the source dir {}",
                quote(spec.source_dir));
  if (!spec.source_dir.empty()) spec.entry = plan.entry;
}

void find_requirements(JobSpec& spec) {
  if (spec.requirements == kNone) return;
  const fs::path source_dir = spec.source_dir;
  if (spec.requirements.empty()) {
    if (!source_dir.empty() && fs::is_regular_file(source_dir / "requirements.txt"))
      spec.requirements = "requirements.txt";
    return;
  }
  const fs::path file = source_dir / spec.requirements;
  spec.requirements = source_dir.empty() ? "" : path_within(file, source_dir);
  if (spec.requirements.empty()) {
    throw Error(Location{file}, "the requirements file is outside the source dir")
        .with_hint("give a --source-dir that holds it");
  }
  if (!fs::is_regular_file(file)) throw Error(Location{file}, "there is no such requirements file");
}

void find_python(JobSpec& spec) {
  const std::string name = spec.python.empty() ? "python3" : spec.python;
  // An image's interpreter is looked for in the image.
  const auto program = backend_named(spec.backend).shares_files()
                           ? find_program(name, search_path(spec))
                           : fs::path(name);
  if (!program)
    throw Error("there is no Python interpreter {}", quote(name))
        .with_hint("name one with --python");
  spec.python = *program;
}

std::string framework_of(const std::string& image, const std::string& source) {
  for (const char* const name : {"chainer", "tensorflow", "pytorch"}) {
    if (image.contains(name)) return name;
  }
  // A PyTorch script may import TensorFlow for its summaries, but hardly the reverse.
  static const RE2 kImport(R"((?m)^[ \t]*(?:import|from) +(chainer|torch|tensorflow)\b)",
                           RE2::Latin1);
  std::set<std::string> imported;
  absl::string_view rest = source;
  for (std::string name; RE2::FindAndConsume(&rest, kImport, &name);)
    imported.insert(name == "torch" ? "pytorch" : name);
  return imported.empty() ? "" : *imported.begin();
}

}  // namespace

void resolve_entry(Plan& plan) {
  JobSpec& spec = plan.spec;
  if (!spec.python.empty()) find_python(spec);
  find_entry(plan);
  find_requirements(spec);
  spec.framework = spec.framework.empty() ? framework_of(spec.image, entry_source(plan))
                                          : lowercase(spec.framework);

  if (plan.kind == EntryKind::kPython || plan.kind == EntryKind::kModule ||
      spec.has_requirements() || spec.framework == "tensorflow")
    find_python(spec);
}

fs::path entry_file(const Plan& plan) {
  if (plan.kind == EntryKind::kModule) return module_file(plan.spec);
  if (plan.kind == EntryKind::kEngine || fs::path(plan.entry).is_absolute()) return {};
  return fs::path(plan.spec.source_dir) / plan.spec.entry;
}

std::string entry_source(const Plan& plan) {
  const fs::path file = entry_file(plan);
  return file.empty() ? "" : start_of(file);
}

}  // namespace fitmill::jobs

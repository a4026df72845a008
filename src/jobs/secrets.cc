#include "jobs/secrets.h"

#include <re2/re2.h>

#include <algorithm>
#include <cstring>

#include "fitmill/base/error.h"
#include "fitmill/base/text.h"
#include "jobs/hyperparameters.h"
#include "jobs/mpi_options.h"

namespace fitmill::jobs {
namespace {

constexpr std::string_view kMask = "[secret]";

// Hiding shorter values, such as "1" or "false", would garble a log and guard little.
constexpr size_t kShortestMasked = 6;

const RE2& url_password() {
  static const RE2 kPattern(R"(://[^/@:\s]*:([^/@\s]+)@)", RE2::Latin1);
  return kPattern;
}

// `text` as `spell` writes it in a list, without the brackets and quotes.
std::string escaped(std::string (*spell)(const nlohmann::json&), const std::string& text) {
  if (!is_utf8(text)) return text;
  const std::string list = spell(nlohmann::json::array({text}));
  return list.substr(2, list.size() - 4);
}

// Names that mean a credential wherever they are found.
bool is_credential(const std::string& name, const std::string& value) {
  static const RE2 kName(
      "(?i)secret|passw|passphrase|credential|webhook|authorization|connection_?string|"
      "(api|access|private)[_-]?key|(hf|hub|api|auth|access)[_-]?token($|_)",
      RE2::Latin1);
  static const RE2 kValue(
      R"(^(hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[abp]-|AKIA|ASIA|AIza|eyJ|Bearer )[\w.-]{16})"
      R"(|PRIVATE KEY-|(?i:(password|token|signature|[?&]sig)=))",
      RE2::Latin1);
  return RE2::PartialMatch(name, kName) || RE2::PartialMatch(value, kValue) ||
         RE2::PartialMatch(value, url_password());
}

}  // namespace

bool looks_secret(const std::string& name, const std::string& value) {
  static const RE2 kWord("(?i)(^|_)(token|key|cookie|auth|pass|dsn)($|_)|_(pwd|pw|pat)($|_)",
                         RE2::Latin1);
  static const RE2 kOtherSense(
      "(?i)(^|_)(max_|(partition|sort|primary|group|cache|label)_key|(pad|eos|bos|unk|sep|mask)_"
      "token)",
      RE2::Latin1);
  return is_credential(name, value) ||
         (RE2::PartialMatch(name, kWord) && !RE2::PartialMatch(name, kOtherSense));
}

void separate_secrets(Plan& plan) {
  JobSpec& spec = plan.spec;
  if (nlohmann::json(spec).dump().contains(kMask))
    throw Error("the spec has {} where a stored one had a value", kMask)
        .with_hint("put the value back");
  Environment given = spec.env;
  given.merge(exported_variables(spec.mpi_options));
  std::set<std::string> names(spec.secrets.begin(), spec.secrets.end());
  for (const auto& [name, value] : given) {
    if (looks_secret(name, value)) names.insert(name);
  }
  given.merge(own_environment());
  for (const std::string& name : names) {
    if (!given.contains(name))
      throw Error("the secret {} is not set", quote(name)).with_hint("export it before you submit");
    plan.secrets[name] = given[name];
    spec.env.erase(name);
  }
  spec.mpi_options = without_values(spec.mpi_options, plan.secrets);
  spec.secrets.assign(names.begin(), names.end());
}

Masker::Masker(const Plan& plan) {
  for (const auto& [name, value] : plan.secrets) add(value);
  for (const auto& [name, value] : plan.spec.hyperparameters.items()) {
    if (value.is_string() && is_credential(name, value)) add(value);
  }
  for (const auto& [name, value] : own_environment()) {
    // Such as SSH_AUTH_SOCK, which says where a secret is.
    std::error_code ignored;
    const bool is_path = value.starts_with('/') && std::filesystem::exists(value, ignored);
    if (!is_path && looks_secret(name, value)) add(value);
  }
  std::ranges::sort(values_, std::greater(), &std::string::size);
}

void Masker::add(const std::string& value) {
  // A log is masked line by line.
  std::vector<std::string> parts = split(value, '\n');
  if (std::string password; RE2::PartialMatch(value, url_password(), &password))
    parts.push_back(password);
  for (const std::string& part : parts) {
    if (part.size() < kShortestMasked) continue;
    // Also as it is printed inside JSON, by Python, and by Python inside JSON.
    const std::string in_python = escaped(as_argument, part);
    const std::string in_json = escaped(as_variable, part);
    const std::string in_both = escaped(as_argument, in_json);
    for (const std::string& form : {part, in_python, in_json, in_both}) {
      if (!std::ranges::contains(values_, form)) values_.push_back(form);
    }
  }
}

void Masker::mask(std::string& text) const {
  for (const std::string& value : values_) {
    std::string masked;
    std::string_view rest = text;
    while (const void* const found = memmem(rest.data(), rest.size(), value.data(), value.size())) {
      const size_t before = static_cast<const char*>(found) - rest.data();
      masked.append(rest.substr(0, before)).append(kMask);
      rest.remove_prefix(before + value.size());
    }
    if (!masked.empty()) text = std::move(masked.append(rest));
  }
}

void Masker::mask(nlohmann::json& value) const {
  if (value.is_number() && std::ranges::contains(values_, value.dump())) value = kMask;
  if (value.is_string()) mask(value.get_ref<std::string&>());
  if (!value.is_structured()) return;
  for (nlohmann::json& item : value) mask(item);
}

JobRecord Masker::masked(JobRecord record) const {
  JobSpec& spec = record.spec;
  mask(spec.hyperparameters);
  mask(spec.mpi_options);
  for (std::string& argument : spec.arguments) mask(argument);
  for (auto& [name, value] : spec.env) mask(value);
  return record;
}

}  // namespace fitmill::jobs

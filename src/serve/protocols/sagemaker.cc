// /invocations: a body in any format, and a reply in the one that Accept asks for.

#include "fitmill/runtimes/bodies.h"
#include "runtimes/json_reader.h"
#include "serve/protocols/protocol.h"

namespace fitmill::serve {
namespace {

constexpr std::string_view kCsv = "text/csv";
constexpr std::string_view kNpy = "application/x-npy";
constexpr std::array<std::string_view, 3> kJsonLines{"application/jsonlines", "application/jsonl",
                                                     "application/x-ndjson"};

// Without its parameters.
std::string media_type_of(std::string_view header) {
  return lowercase(trim(header.substr(0, header.find(';'))));
}

// curl calls anything a form unless it is told otherwise.
std::string content_type_of(const Request& request) {
  const std::string type = media_type_of(request.content_type);
  const std::string_view body = trim(request.body);
  const bool is_untold = type.empty() || type == "application/x-www-form-urlencoded";
  return is_untold && (body.starts_with('{') || body.starts_with('[')) ? std::string(kJson) : type;
}

// The most wanted first, with each wildcard as what it best stands for.
std::vector<std::string> accepted_types(std::string_view header) {
  std::vector<std::pair<double, std::string>> wanted;
  for (const std::string& item : split(header, ',')) {
    const size_t weight = item.find("q=");
    const double quality =
        weight == std::string::npos ? 1 : parse<double>(item.substr(weight + 2)).value_or(1);
    std::string type = media_type_of(item);
    const bool is_wild = type.ends_with('*');
    if (is_wild) type = type == "text/*" ? kCsv : kJson;
    if (quality > 0) wanted.emplace_back(is_wild ? quality - 1e-4 : quality, type);
  }
  std::ranges::stable_sort(wanted, std::greater(), [](const auto& one) { return one.first; });
  std::vector<std::string> types(wanted.size());
  std::ranges::transform(wanted, types.begin(), [](const auto& one) { return one.second; });
  return types;
}

std::string_view choose_reply_type(std::string_view accept) {
  if (accept.empty() || accept == "*/*" || accept == kJson) return kJson;
  for (const std::string& type : accepted_types(accept)) {
    for (const std::string_view known :
         {kJson, kCsv, kNpy, kJsonLines[0], kJsonLines[1], kJsonLines[2]}) {
      if (type == known) return known;
    }
  }
  throw Refusal(406, Error("replies are {}, {}, {} or {}, not {}", kJson, kJsonLines[0], kCsv, kNpy,
                           quote(accept)));
}

void read(Exchange& exchange, InputBuilder& builder, Wishes& wishes) {
  Request& request = exchange.request;
  wishes.media_type = choose_reply_type(request.accept);
  if (trim(request.body).empty()) throw Error("the body is empty");
  if (const std::string type = content_type_of(request); type == kJson) {
    wishes.by_columns =
        json_reader::read_body(request.body, builder) == json_reader::Layout::kColumns;
  } else if (type == kCsv) {
    read_csv(request.body, builder);
  } else if (type == kNpy) {
    read_npy(request.body, builder);
  } else if (type == "text/libsvm" || type == "text/x-libsvm") {
    read_libsvm(request.body, builder);
  } else if (std::ranges::contains(kJsonLines, type)) {
    json_reader::read_lines(request.body, builder);
  } else {
    throw Refusal(415, Error("the Content-Type must be {}, {}, {}, text/libsvm or {}, not {}",
                             kJson, kJsonLines[0], kCsv, kNpy, quote(type)));
  }
}

void write(const Signature& signature, const Call& call, const Wishes& wishes, Exchange& exchange) {
  if (wishes.media_type == kJson) return kTfServing.write(signature, call, wishes, exchange);
  Reply& reply = exchange.reply;
  reply.content_type = wishes.media_type;
  if (wishes.media_type == kCsv) return write_csv(call, reply.body);
  if (wishes.media_type == kNpy) return write_npy(call, reply.body);
  write_json_rows(signature.outputs(), call, '\n', reply.body);
  if (call.rows > 0) reply.body += '\n';
}

void relay(const Handler& handler, Exchange& exchange) {
  const Request& request = exchange.request;
  const std::vector<std::string> accepted = accepted_types(request.accept);
  Message answer = handler.invoke(request.body, content_type_of(request),
                                  accepted.empty() ? kJson : accepted[0]);
  exchange.reply.body = std::move(answer.body);
  // It goes into a header.
  exchange.reply.content_type = printable(answer.content_type);
}

}  // namespace

const Protocol kSageMaker{"sagemaker", read, write, relay};

}  // namespace fitmill::serve

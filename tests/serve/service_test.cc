#include "serve/service.h"

#include "fitmill/base/file.h"
#include "fitmill/estimator/estimator.h"
#include "fitmill/runtimes/bodies.h"
#include "support.h"

namespace fitmill::serve {
namespace {

// Sums each row of two values, and so stands for any model of tensors.
class Summer final : public Runtime {
 public:
  [[nodiscard]] std::string_view platform() const override { return "test"; }
  [[nodiscard]] const Signature& signature() const override { return signature_; }
  [[nodiscard]] bool is_quick() const override { return true; }
  [[nodiscard]] bool gains_from_batches() const override { return false; }

  void predict(std::span<Call* const> calls) const override {
    for (Call* const call : calls) {
      const Tensor& values = call->inputs[0];
      ASSERT_EQ(values.size(), 2 * call->rows);
      call->outputs.assign(1, Tensor());
      call->outputs[0].shape = {static_cast<int64_t>(call->rows)};
      for (size_t i = 0; i < values.size(); i += 2)
        call->outputs[0].add(fmt::to_string(values.number(i) + values.number(i + 1)));
    }
  }

 private:
  Signature signature_{Signature::Kind::kTensors, {{"x", DataType::kInt32, {-1, 2}}}, {{"sum"}}};
};

class ServiceTest : public InFolder {
 protected:
  Reply ask(const Request& request) {
    Exchange exchange{request};
    service.route(exchange);
    if (exchange.version) exchange.version->answer(std::array{&exchange});
    return exchange.reply;
  }

  void serve_trained(const std::string& name, const std::string& data) {
    RunConfig config{.model_dir = path("m")};
    config.data.label = {name.ends_with(".csv") ? "click" : "label"};
    config.settings().assign("model.name=fm");
    config.settings().assign("train.epochs=1");
    Estimator(config).train(std::vector{write(name, data)});
    service.swap(1, load_model({path("m")}, 1));
  }

  // Each sound request must be answered, and no change to it may be the server's fault.
  void fuzz(const std::vector<Request>& requests) {
    Random random(5);
    for (const Request& request : requests) {
      const Reply sound = ask(request);
      ASSERT_EQ(sound.status, 200) << sound.body;
      for (int round = 0; round < 1500; ++round) {
        Request changed = request;
        changed.body = mutate(request.body,
                              {"[", "]", "{", "}", "\"", ",", ":", "\n", "null", "NaN", "-1", "0",
                               "1e999", "[]", "\\u0000", "\xff", "99999999999"},
                              random);
        const Reply reply = ask(changed);
        ASSERT_LT(reply.status, 500) << changed.body << "\n" << reply.body;
      }
      EXPECT_EQ(ask(request).body, sound.body);
    }
  }

  static Request invoke(std::string type, std::string body) {
    return {.method = "POST",
            .target = "/invocations",
            .content_type = std::move(type),
            .body = std::move(body)};
  }

  static Request infer(const std::string& header, const std::string& binary = "") {
    return {.method = "POST",
            .target = "/v2/models/model/infer",
            .json_length = binary.empty() ? "" : std::to_string(header.size()),
            .body = header + binary};
  }

  Service service{{.threads = 1}};
};

TEST_F(ServiceTest, IsNotReadyUntilItHasAModel) {
  EXPECT_EQ(ask({"GET", "/v2/health/live"}).status, 200);
  EXPECT_EQ(ask({"GET", "/ping"}).status, 503);
  service.swap(7, std::make_unique<Summer>());
  EXPECT_EQ(ask({"GET", "/ping"}).status, 200);
  EXPECT_EQ(ask(invoke("text/csv", "1,2\n3,4")).body,
            "{\"predictions\":[3,7],\"model_version\":\"7\"}\n");
}

TEST_F(ServiceTest, SurvivesFuzzedTensors) {
  service.swap(1, std::make_unique<Summer>());
  Tensor tensor(DataType::kInt64);
  for (const char* const value : {"1", "2"}) tensor.add(value);
  tensor.shape = {1, 2};
  std::string npy;
  write_npy(tensor, npy);
  fuzz(
      {invoke("application/json", R"({"instances":[[1,2],[3,4]]})"),
       invoke("application/json", R"({"context":{"x":[1,2]},"candidates":[{},{"y":1}]})"),
       invoke("application/json", R"({"inputs":{"x":[[1,2],[3,4]]}})"),
       invoke("application/jsonlines", "[1,2]\n{\"x\":[3,4]}"), invoke("text/csv", "1,2\n\"3\",4"),
       invoke("application/x-npy", npy),
       infer(
           R"({"id":"a","inputs":[{"data":[1,2],"name":"x","shape":[1,2],"datatype":"INT32"}],"outputs":[{"name":"sum"}]})"),
       infer(
           R"({"inputs":[{"name":"x","shape":[1,2],"datatype":"INT64","parameters":{"binary_data_size":16}}]})",
           std::string(tensor.bytes()))});
}

TEST_F(ServiceTest, SurvivesFuzzedTables) {
  serve_trained("rows.csv", clicks_csv(500, 1));
  const std::string row = R"({"site":"a","user":7,"price":1.5})";
  fuzz(
      {invoke("application/json", row), invoke("application/json", "[" + row + R"(,["b",8,2]])"),
       invoke("application/json",
              R"({"context":{"user":[7]},"candidates":{"site":["a","b"],"price":[[1],[2]]}})"),
       invoke("text/csv", "price,site,user\n1,\"a,b\",7\n"), invoke("text/csv", "1,a,7,2.5\n"),
       infer(
           R"({"inputs":[{"name":"all","shape":[1,3],"datatype":"BYTES","parameters":{"binary_data_size":15}}]})",
           std::string("\1\0\0\0a\1\0\0\0"
                       "7\1\0\0\0"
                       "2",
                       15))});
}

TEST_F(ServiceTest, SurvivesFuzzedSparseRows) {
  std::string rows;
  for (int row = 0; row < 200; ++row) rows += fmt::format("{} {}:1 9:0.5\n", row % 2, row % 4);
  serve_trained("rows.svm", rows);
  fuzz({invoke("text/libsvm", "1 2:1 9:3\n0:1 # note\n"),
        invoke("application/json", R"({"instances":["1:1 9:2",""]})")});
}

}  // namespace
}  // namespace fitmill::serve

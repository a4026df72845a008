#include "distribute/cluster.h"

#include "distribute/wire.h"
#include "support.h"

namespace fitmill::distribute {
namespace {

constexpr const char* kVertex =
    R"({"cluster": {"workerpool0": ["a:1"], "workerpool1": ["b:1", "b:2"],
    "workerpool2": ["c:7", "127.0.0.1:8"]}, "task": {"type": "workerpool1", "index": 1}})";

Cluster read(const std::string& text, const char* variable = "TF_CONFIG") {
  return Cluster::from({{variable, text}, {kTokenVariable, std::string(16, 't')}})
      .value_or(Cluster());
}

TEST(ClusterTest, TheChiefIsTheFirstWorker) {
  const Cluster cluster = read(kVertex, "CLUSTER_SPEC");
  EXPECT_THAT(cluster.workers, ElementsAre("a:1", "b:1", "b:2"));
  EXPECT_EQ(cluster.role, Cluster::Role::kWorker);
  EXPECT_EQ(cluster.index, 2);
  EXPECT_EQ(cluster.neighbours(), 2);
  EXPECT_EQ(
      read(R"({"cluster": {"worker": ["a:1"], "ps": ["b:1"]}, "task": {"type": "worker"}})").index,
      0);
  EXPECT_EQ(
      read(R"({"cluster": {"master": ["a:1"], "ps": ["b:1"]}, "task": {"type": "evaluator"}})")
          .index,
      1);
}

TEST(ClusterTest, AServerAtALoopbackAddressListensOnlyThere) {
  Cluster cluster = read(kVertex);
  cluster.index = 0;
  EXPECT_EQ(cluster.listening_address(), "[::]:7");
  cluster.index = 1;
  EXPECT_EQ(cluster.listening_address(), "127.0.0.1:8");
}

TEST(ClusterTest, MistakesAreNamed) {
  for (const auto& example : std::map<std::string, std::string>{
           {"[1", "TF_CONFIG: this does not describe a cluster"},
           {R"({"cluster": {"boss": ["a:1"]}})", "no role 'boss'"},
           {R"({"cluster": {"ps": ["unix:/a:1"]}})", "expected HOST:PORT"},
           {R"({"cluster": {"worker": ["a:1", "b:1"]}})", "1 to 64 of `ps`"},
           {R"({"cluster": {"chief": ["a:1"], "ps": ["b:1"]}, "task": {"type": "ps", "index": 1}})",
            "has no ps 1"}})
    EXPECT_THAT(error_of([&] { read(example.first); }), HasSubstr(example.second));
}

TEST(ClusterTest, AnyTextIsReadOrRefused) {
  fuzz(2000, [](Random& random) {
    Cluster cluster;
    error_of([&] {
      cluster = read(mutate(kVertex, {"\"ps\"", "[]", "-1", ":", "{}", "null"}, random));
    });
    EXPECT_TRUE(cluster.servers.empty() || cluster.neighbours() >= 1);
  });
}

TEST(WireTest, AMessageIsReadBackOrRefused) {
  const std::string message =
      Packer().add(std::string("odd")).add(std::vector<float>{1, 2, 3}).add_one(7).take();
  Unpacker whole(message);
  EXPECT_EQ(whole.text(), "odd");
  EXPECT_THAT(whole.items<float>(3), ElementsAre(1, 2, 3));
  EXPECT_EQ(whole.one<int>(), 7);
  EXPECT_THAT(error_of([&] { whole.text(); }), HasSubstr("makes no sense"));

  fuzz(2000, [&](Random& random) {
    const std::string bytes = mutate(message, {"\xff\xff\xff\xff\xff\xff\xff\xff"}, random);
    Unpacker reader(bytes);
    size_t size = 0;
    error_of([&] {
      while (!reader.is_done()) size += std::string(reader.text()).size();
    });
    EXPECT_LE(size, bytes.size());
  });
}

}  // namespace
}  // namespace fitmill::distribute

#include "fitmill/base/cores.h"

#include "support.h"

namespace fitmill {
namespace {

using Cgroups = InFolder;

TEST_F(Cgroups, V2TakesTheTightestQuotaAmongAncestors) {
  write("proc/self/cgroup", "0::/pods/one\n");
  write("sys/fs/cgroup/pods/one/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(cgroup_cpu_quota(path("")), 2.5);
}

TEST_F(Cgroups, V1FindsAContainersQuotaAtTheMountPoint) {
  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_cpu_quota(path("")), 3);
}

TEST_F(Cgroups, MinusOneIsNoQuota) {
  write("proc/self/cgroup", "4:cpu:/\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_cpu_quota(path("")), std::nullopt);
}

}  // namespace
}  // namespace fitmill

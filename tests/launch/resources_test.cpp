// The cores and devices that a job's ranks get.

#include "tests/launch/job_test.hpp"
#include "tests/topology/synthetic.hpp"

namespace rondo::test {
namespace {

using Resources = JobTest;

TEST_F(Resources, DevicesAreDealtToAllRanksOfTheHost) {
  if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
  write("machine.xml", machine_with_devices({"23", "", "01", ""}));
  const Outcome job =
      run_isolated("HWLOC_XMLFILE=machine.xml rondo run -n 4 --map-by package --bind-to core probe device");
  EXPECT_THAT(lines_of(job.out), UnorderedElementsAre("rank 0 has 2", "rank 1 has 0", "rank 2 has 3", "rank 3 has 1"))
      << job;
}

TEST_F(Resources, SpawnedRanksGetTheDevicesThatAreLeft) {
  const Outcome job = run("HWLOC_SYNTHETIC=pu:4 rondo run -n 2 --bind-to none probe device all spawn");
  EXPECT_THAT(lines_of(job.out), UnorderedElementsAre("rank 0 has 0", "rank 1 has 1", "child 0 has 2", "child 1 has 3"))
      << job;
}

TEST_F(Resources, HwlocLoadsNoGraphicsPluginAndCallsNoDisplay) {
  if (!can_isolate()) GTEST_SKIP() << "this user cannot create namespaces";
  // The listener has the port of display :0, and never answers.
  const Outcome job = run_isolated(R"sh(
    ip link set lo up; mount -t tmpfs none /tmp/.X11-unix 2>/dev/null
    timeout 60 socat -d -d -u TCP-LISTEN:6000,bind=127.0.0.1 /dev/null 2>calls & await 1 listening calls
    LD_DEBUG=files HWLOC_PLUGINS_BLACKLIST=hwloc_other rondo run -n 1 --timeout 10 probe device
    kill $!)sh");
  EXPECT_EQ(job.out, "rank 0 has 0\n");
  EXPECT_THAT(read("calls"), AllOf(HasSubstr("listening"), Not(HasSubstr("accepting"))));
  EXPECT_THAT(job.err, HasSubstr("libhwloc"));
  EXPECT_EQ(count_of("hwloc_gl", job.err) + count_of("hwloc_opencl", job.err), 0);
}

}  // namespace
}  // namespace rondo::test

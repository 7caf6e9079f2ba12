#include <gtest/gtest.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

#include "comm/endpoint.hpp"
#include "tests/comm/beds/beds.hpp"

namespace rondo::test {
namespace {

[[noreturn]] void be_rank(const std::shared_ptr<comm::NodeMemory>& node, int rank, int ranks,
                          const comm::Settings& settings, const Body& body) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    comm::Endpoint endpoint(node, static_cast<comm::ProcessId>(rank), ranks, settings);
    body(endpoint.world());
    if (!testing::Test::HasFailure()) endpoint.finalize();
  } catch (const std::exception& error) {
    ADD_FAILURE() << "rank " << rank << " threw: " << error.what();
  }
  std::fflush(nullptr);
  _exit(testing::Test::HasFailure() ? 1 : 0);
}

}  // namespace

void run_as_processes(int ranks, const comm::Settings& settings, const Body& body) {
  const auto node = std::make_shared<comm::NodeMemory>();
  for (int rank = 0; rank < ranks; ++rank) node->enrol(static_cast<comm::ProcessId>(rank));
  cpu_set_t cpus;
  checked(sched_getaffinity(0, sizeof cpus, &cpus), "read the affinity");
  node->load().live_ranks = ranks;
  node->load().usable_cpus = CPU_COUNT(&cpus);

  std::fflush(nullptr);
  std::set<pid_t> running;
  for (int rank = 0; rank < ranks; ++rank) {
    const pid_t pid = checked(fork(), "fork");
    if (pid == 0) be_rank(node, rank, ranks, settings, body);
    running.insert(pid);
  }
  for (bool failed = false; !running.empty();) {
    int status = 0;
    running.erase(checked(wait(&status), "wait"));
    if (status == 0 || std::exchange(failed, true)) continue;
    ADD_FAILURE() << "one of " << ranks << " ranks ended with wait status " << status;
    for (const pid_t pid : running) kill(pid, SIGKILL);
  }
}

}  // namespace rondo::test

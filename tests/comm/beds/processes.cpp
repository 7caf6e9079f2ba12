#include <gtest/gtest.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

#include "comm/api/endpoint.hpp"
#include "comm/connect/connector.hpp"
#include "comm/connect/service_thread.hpp"
#include "tests/comm/beds/beds.hpp"

namespace rondo::test {
namespace {

/// Stands in for the launcher's directory: a port for each rank, in memory that they all share.
class PortList {
 public:
  explicit PortList(int ranks) : ranks_(ranks), ports_(memory_.map<Port>(memory_.allocate(ranks * sizeof(Port)))) {}

  /// Waits for every rank to give its port.
  comm::PeerDirectory exchange(int rank, std::uint16_t port) const {
    ports_.get()[rank] = port;
    comm::PeerDirectory directory{comm::local_addresses({}), {}};
    for (int other = 0; other < ranks_; ++other) {
      while (ports_.get()[other] == 0) std::this_thread::sleep_for(std::chrono::microseconds(200));
      directory.peers.push_back({static_cast<comm::ProcessId>(other), ports_.get()[other]});
    }
    return directory;
  }

  const comm::Secret secret = comm::Secret::random();

 private:
  using Port = std::atomic<std::uint16_t>;

  int ranks_;
  comm::NodeMemory memory_;
  comm::Mapping<Port> ports_;
};

[[noreturn]] void end_rank(int rank, const std::exception* error) {
  if (error != nullptr) ADD_FAILURE() << "rank " << rank << " threw: " << error->what();
  std::fflush(nullptr);
  _exit(testing::Test::HasFailure() ? 1 : 0);
}

[[noreturn]] void be_rank(const std::shared_ptr<comm::NodeMemory>& node, int rank, Layout layout, const PortList& ports,
                          const comm::Settings& settings, const Body& body) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    const auto self = static_cast<comm::ProcessId>(rank);
    comm::asio::io_context loop;
    comm::Connector connector(loop, self, settings);
    comm::Endpoint endpoint(node, connector, self, {.size = layout.ranks}, layout.ranks, settings);
    if (layout.nodes > 1 || !settings.transports.shm) {
      if (!settings.transports.tcp) {
        const topology::RankCpus cpus = {std::vector<std::string>(layout.ranks, "0")};
        connector.open_device({node, rank / layout.nodes, layout.ranks, layout.ranks, cpus}, ports.secret,
                              [](auto /*obstacle*/, const std::string& what) { throw Error(what); });
      }
      const comm::Connector::Callbacks callbacks{[](comm::ProcessId) { throw Error("an address is missing"); },
                                                 [](comm::ProcessId) {}};
      const std::uint16_t port = connector.listen(ports.secret, {}, comm::local_addresses({}), callbacks);
      connector.add_addresses(ports.exchange(rank, port));
    }
    const comm::ServiceThread service(loop, [rank](const std::exception& error) { end_rank(rank, &error); });
    body(endpoint.world());
    if (!testing::Test::HasFailure()) endpoint.finalize();
  } catch (const std::exception& error) {
    end_rank(rank, &error);
  }
  end_rank(rank, nullptr);
}

}  // namespace

void leave_without_finalising() { end_rank(0, nullptr); }

void run_as_processes(Layout layout, const comm::Settings& settings, const Body& body) {
  const int ranks = layout.ranks;
  const std::vector<std::shared_ptr<comm::NodeMemory>> nodes = layout.make_nodes();
  const PortList ports(ranks);
  cpu_set_t cpus;
  checked(sched_getaffinity(0, sizeof cpus, &cpus), "read the affinity");
  for (const auto& node : nodes) {
    node->load().live_ranks = ranks;
    node->load().usable_cpus = CPU_COUNT(&cpus);
  }

  std::fflush(nullptr);
  std::set<pid_t> running;
  for (int rank = 0; rank < ranks; ++rank) {
    const pid_t pid = checked(fork(), "fork");
    if (pid == 0) be_rank(nodes[rank], rank, layout, ports, settings, body);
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

// The real launcher with thousands of hosts. Their agents are stand-ins in this process, which connect over loopback.

#include <deque>
#include <future>
#include <set>

#include "launch/os/descriptor_limit.hpp"
#include "launch/protocol/channel.hpp"
#include "launch/protocol/messages.hpp"
#include "launch/remote/launcher_contact.hpp"
#include "tests/launch/job_test.hpp"

namespace rondo::launch {
namespace {

constexpr int ranks_on_each_host = 4;

/// What has crossed the links, both ways.
struct LinkTraffic {
  double messages = 0;
  double bytes = 0;
};

std::uint16_t port_of_stand_in(comm::ProcessId process) { return 1024 + index_of(process) % 60'000; }

/// Speaks for one host, whose ranks print a line and look up four neighbours.
class StandInAgent {
 public:
  StandInAgent(asio::io_context& loop, const std::string& contact, int number, LinkTraffic& traffic)
      : name_(fmt::format("n{:04}", number + 1)),
        traffic_(traffic),
        link_(
            loop, connect_to_launcher(contact, number),
            [this](const auto& message) {
              // How often a query is repeated depends on the speed of this machine.
              if (!std::is_same_v<decltype(message), const comm::WaitQuery&> || !query_) count(ToAgent(message));
              this->receive(message);
            },
            [this] { has_ended = true; }) {
    send(VersionInfo{std::string(version), name_});
    send(HostResources{ranks_on_each_host});
  }

  bool knows_its_neighbours() const { return !ranks_.empty() && looked_up_.empty(); }

  void spawn(int children) { send(SpawnRequest{ranks_[0], world_, {"true"}, "/", children, ""}); }

  /// Each rank of the first world waits for a message from any other.
  void report_waits(std::uint64_t query = 0) {
    for (const int rank : ranks_) {
      const comm::WaitState state{"receive from any rank", {{comm::UnblockCondition::Needs::any, world_}}};
      const comm::WaitReport report{static_cast<comm::ProcessId>(rank), 0, state, query};
      query == 0 ? send(report) : link_.send(report);
    }
  }

  void begin_to_answer_queries() {
    answers_queries_ = true;
    if (query_) report_waits(*query_);
  }

  bool has_spawned = false;
  bool has_ended = false;

 private:
  void count(const auto& message) {
    ++traffic_.messages;
    traffic_.bytes += wire::encode(message).size();
  }

  void send(const FromAgent& message) {
    count(message);
    link_.send(message);
  }

  void receive(const OpenNetwork& /*message*/) { send(comm::HostAddresses{name_, name_, {comm::Address{}}}); }

  void receive(const Start& start) {
    const comm::Group group = start.world_info.group;
    send(Started{});
    for (const int rank : start.ranks) {
      send(RankJoined{rank});
      send(Listening{rank, port_of_stand_in(static_cast<comm::ProcessId>(rank))});
      send(Output{rank, Stream::out, "hello\n"});
      if (!start.world_info.parents.empty()) send(RankEnded{rank});
    }
    if (!start.world_info.parents.empty()) return;

    ranks_ = start.ranks;
    world_.runs = {{0, static_cast<std::uint32_t>(group.size)}};
    for (const int rank : ranks_) {
      for (const int hosts_away : {-10, -1, 1, 10}) {
        const comm::ProcessId peer = group.at((rank + hosts_away * ranks_on_each_host + group.size) % group.size);
        looked_up_.insert(peer);
        send(AddressRequest{rank, peer});
      }
    }
  }

  void receive(const comm::PeerDirectory& directory) {
    for (const auto [process, port] : directory.peers) {
      EXPECT_EQ(directory.host.host, fmt::format("n{:04}", index_of(process) / ranks_on_each_host + 1));
      EXPECT_EQ(port, port_of_stand_in(process));
      EXPECT_EQ(looked_up_.erase(process), 1);
    }
  }

  void receive(const Spawned& answer) {
    EXPECT_EQ(answer.refusal, "");
    has_spawned = true;
  }

  void receive(const StateRequest& request) {
    StateReply reply{request.number};
    for (const int rank : ranks_) reply.ranks.push_back({rank, 1, Activity::running});
    send(reply);
  }

  void receive(const comm::WaitQuery& query) {
    query_ = query.number;
    if (answers_queries_) report_waits(query.number);
  }

  void receive(const Stop& /*stop*/) {
    for (const int rank : ranks_) send(RankEnded{rank});
    send(Finished{});
  }

  void receive(const JobExit& /*message*/) { has_ended = true; }
  static void receive(const auto& /*other*/) {}

  std::string name_;
  LinkTraffic& traffic_;
  std::vector<int> ranks_;
  comm::ProcessList world_;
  std::set<comm::ProcessId> looked_up_;
  std::optional<std::uint64_t> query_;
  bool answers_queries_ = false;
  Channel<ToAgent, FromAgent> link_;
};

class ManyHosts : public test::JobTest {
 protected:
  /// The job starts, looks up addresses, spawns a child on each host, is asked for its status, and ends in a deadlock.
  LinkTraffic traffic_for_each_of(int hosts) {
    // This srun starts nothing, and leaves what it would have passed to the agents in a file.
    write("srun", "#!/bin/sh\nhead -n 1 > part; mv part contact; until [ -e ended ]; do sleep 0.05; done\n");
    run("chmod +x srun; rm -f contact waiting asked ended");
    const std::string script = fmt::format(R"sh(
      export PATH=$PWD:$PATH SLURM_JOB_NODELIST='n[0001-{0:04}]' SLURM_TASKS_PER_NODE='{1}(x{0})'
      rondo run --start-timeout 90 --host-timeout 90 --timeout 100 true & job=$!
      until [ -e waiting -o -e ended ]; do sleep 0.05; done
      rondo status $job > status; touch asked
      wait $job)sh",
                                           hosts, ranks_on_each_host);
    std::future<test::Outcome> launcher = std::async(std::launch::async, [&] { return run(script); });
    LinkTraffic traffic;
    EXPECT_NO_THROW(be_agents(hosts, traffic));
    write("ended", "");

    const test::Outcome job = launcher.get();
    const int ranks = hosts * ranks_on_each_host;
    EXPECT_EQ(job.status, 1) << job.err;
    EXPECT_EQ(test::count_of("hello\n", job.out), ranks + hosts);
    EXPECT_THAT(job.err, test::HasSubstr(fmt::format("\n  ranks 0-{}: receive from any rank", ranks - 1)));
    EXPECT_THAT(read("status"), test::HasSubstr(fmt::format("{} ranks on {} nodes", ranks + hosts, hosts)));
    fmt::print("{} hosts: {:.1f} messages and {:.0f} bytes for each\n", hosts, traffic.messages / hosts,
               traffic.bytes / hosts);
    return {traffic.messages / hosts, traffic.bytes / hosts};
  }

 private:
  void be_agents(int hosts, LinkTraffic& traffic) {
    asio::io_context loop;
    const auto keep_running = asio::make_work_guard(loop);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(100);
    const auto run_until = [&](const auto& is_done) {
      while (!is_done()) {
        if (std::chrono::steady_clock::now() > deadline) throw Error("the launcher does not go on");
        loop.run_for(std::chrono::milliseconds(10));
      }
    };

    run_until([&] { return exists(folder() / "contact"); });
    const std::string contact = read("contact");
    std::deque<StandInAgent> agents;
    for (int number = 0; number < hosts; ++number) agents.emplace_back(loop, contact, number, traffic);
    run_until([&] { return std::ranges::all_of(agents, &StandInAgent::knows_its_neighbours); });
    agents[0].spawn(hosts);
    run_until([&] { return agents[0].has_spawned; });
    for (StandInAgent& agent : agents) agent.report_waits();
    write("waiting", "");
    run_until([&] { return exists(folder() / "asked"); });
    std::ranges::for_each(agents, &StandInAgent::begin_to_answer_queries);
    run_until([&] { return std::ranges::all_of(agents, &StandInAgent::has_ended); });
  }
};

TEST_F(ManyHosts, TrafficForEachHostIsTheSameWithTwoThousandAsWithAHundred) {
  constexpr int hosts = 2'000;
  if (resource_limit(RLIMIT_NOFILE).rlim_max < hosts + 200) GTEST_SKIP() << "needs a higher ulimit -Hn";
  make_room_for_descriptors(hosts + 20, hosts, "stand-ins");
  const LinkTraffic few = traffic_for_each_of(100);
  const LinkTraffic many = traffic_for_each_of(hosts);
  // The addresses of a host come in one to four messages, as its ranks happen to listen before or after a request.
  EXPECT_NEAR(many.messages, few.messages, 12);
  EXPECT_NEAR(many.bytes, few.bytes, 12 * 50);
}

}  // namespace
}  // namespace rondo::launch

// A rank for the tests of many nodes and of spawning: cluster_probe ACTION [ARGUMENT...]

#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <numeric>
#include <thread>

#include <rondo/detail/region.hpp>
#include <rondo/error.hpp>
#include <rondo/runtime.hpp>

#include "comm/api/internals.hpp"
#include "launch/rank/run_rank.hpp"
#include "tests/support/all_pairs.hpp"
#include "tests/support/sockets.hpp"

namespace {

using rondo::Communicator;
using rondo::Runtime;
using Words = std::vector<std::string>;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

void await_file(const char* name) {
  for (int waits = 0; !std::filesystem::exists(name); ++waits) {
    require(waits < 6'000, "the test has gone");
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void check_alltoall(const Communicator& ranks, int each = 8) {
  rondo::test::greet_every_rank(ranks);
  std::vector<int> outgoing(ranks.size() * each);
  std::iota(outgoing.begin(), outgoing.end(), ranks.rank() * 1'000'000);
  std::vector<int> incoming(outgoing.size());
  ranks.alltoall(outgoing, incoming);
  for (int i = 0; i < std::ssize(incoming); ++i) {
    require(incoming[i] == i / each * 1'000'000 + ranks.rank() * each + i % each, "wrong data arrived");
  }
}

/// Counts connections before anything but the ring can have made one.
void mesh(Runtime& runtime, const Words& /*words*/) {
  const Communicator& world = runtime.world();
  const int at_start = rondo::test::count_connections();
  check_alltoall(world);
  const int fewest = world.allreduce(at_start, rondo::Min{});
  const int most = world.allreduce(at_start, rondo::Max{});
  if (world.rank() == 0) fmt::print("all-to-all done, from {} to {} connections\n", fewest, most);
}

/// Starts as a simulation does. The ranks pass a number along a chain, and then need all pairs if a word says so.
void chain(Runtime& runtime, const Words& words) {
  const Communicator& world = runtime.world();
  // The sum passes up the chain and back, so each rank counts before any goes on.
  int connections = 0;
  const bool is_last = world.rank() + 1 == world.size();
  if (world.rank() > 0) world.receive(connections, world.rank() - 1);
  connections += rondo::test::count_connections();
  if (!is_last) world.send(connections, world.rank() + 1);
  if (!is_last) world.receive(connections, world.rank() + 1);
  if (world.rank() > 0) world.send(connections, world.rank() - 1);
  if (world.rank() == 0) fmt::print("the chain has {} connections\n", connections);
  if (words.empty()) return;
  rondo::comm::Internals::connect_all_pairs(world);
  for (const Communicator& ranks : {world, world.dup(), world.split(world.rank() / 8)}) {
    const auto before = rondo::comm::traffic_of(world).messages;
    rondo::comm::Internals::connect_all_pairs(ranks);
    if (rondo::comm::traffic_of(world).messages != before) throw rondo::Error("the ring has run again");
  }
  mesh(runtime, words);
}

/// Says when it has begun, and goes on until the file "stop" exists.
void chatter(Runtime& runtime, const Words& /*words*/) {
  const Communicator& world = runtime.world();
  check_alltoall(world);
  fmt::print("chattering\n");
  while (world.allreduce(std::filesystem::exists("stop") ? 1 : 0) == 0) {
    check_alltoall(world);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

/// Rank 0 stays away from Rondo until the file "stop" exists, while the others fill its connections.
void compute(Runtime& runtime, const Words& /*words*/) {
  const Communicator& world = runtime.world();
  world.barrier();
  fmt::print("computing\n");
  std::vector<char> block(30'000);
  if (world.rank() == 0) await_file("stop");
  for (int i = 0; i < 300 * (world.rank() == 0 ? world.size() - 1 : 1); ++i) {
    world.rank() == 0 ? void(world.receive(block)) : world.send(block, 0);
  }
}

/// Spawns one child on each host in turn, and checks that only ranks of different nodes have connected.
void grow(Runtime& runtime, const Words& hosts) {
  Communicator all = runtime.parents() ? runtime.parents()->merge() : runtime.world();
  for (auto host = hosts.begin(); host != hosts.end(); ++host) {
    Words rest(host, hosts.end());
    rest.front() = "grow";
    all = runtime.spawn(all, {.arguments = rest, .hosts = *host}).merge();
  }
  check_alltoall(all);
  const std::vector<int> nodes = all.nodes();
  const auto elsewhere = all.size() - std::ranges::count(nodes, nodes[all.rank()]);
  // A call that crossed another may still be on its way out.
  for (int waits = 0; rondo::test::count_connections() != elsewhere; ++waits) {
    require(waits < 1'000, "ranks of one node are connected");
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const std::vector<char> places = all.allgatherv(runtime.host() + " ");
  if (all.rank() == 0) fmt::print("{}\n", std::string_view(places.data(), places.size() - 1));
  all.barrier();
}

/// Spawns COUNT children on HOSTS. The sides talk, merge in both orders, and say where they are.
void family(Runtime& runtime, const Words& words) {
  const Communicator& world = runtime.world();
  const bool is_child = runtime.parents().has_value();
  const rondo::Intercommunicator other =
      is_child ? *runtime.parents()
               : runtime.spawn(world, {.arguments = {"family"}, .ranks = std::stoi(words.at(0)), .hosts = words.at(1)});
  const std::vector<int> greeting(50'000, world.rank());
  std::vector<rondo::Request> sends(other.remote_size());
  for (int rank = 0; rank < other.remote_size(); ++rank) sends[rank] = other.start_send(greeting, rank, world.rank());
  for (int i = 0; i < other.remote_size(); ++i) {
    const rondo::Status status = other.probe();
    require(status.source == status.tag && other.receive_vector<int>(status.source).back() == status.source,
            "a message came from the wrong rank");
  }
  wait_all(sends);
  fmt::print("{} {}/{} on {}: {} {}\n", is_child ? "child" : "parent", world.rank(), world.size(), runtime.host(),
             other.merge().rank(), other.merge(is_child ? 0 : 1).rank());
}

/// A child on HOST sends and ends before its parent has read anything.
void bequeath(Runtime& runtime, const Words& words) {
  const std::vector<int> block(1'000, 7);
  if (const auto& parent = runtime.parents()) {
    for (int i = 0; i < 10; ++i) parent->send(block, 0);
    return fmt::print("{} has sent\n", getpid());
  }
  const rondo::Intercommunicator child =
      runtime.spawn(runtime.world(), {.arguments = {"bequeath"}, .hosts = words.at(0)});
  child.send(block, 0);
  await_file("stop");
  for (int i = 0; i < 10; ++i) require(child.receive_vector<int>() == block, "wrong data arrived");
}

/// Spawns COUNT ranks of a command on HOSTS, and reports a refusal.
void spawn(Runtime& runtime, const Words& words) {
  try {
    runtime.spawn(runtime.world(),
                  {words.at(2), {words.begin() + 3, words.end()}, std::stoi(words.at(0)), words.at(1)});
  } catch (const rondo::Error& error) {
    fmt::print("{}\n", error.what());
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(Runtime&, const Words&)> actions{
      {"mesh", mesh},     {"chatter", chatter},   {"compute", compute}, {"grow", grow},
      {"family", family}, {"bequeath", bequeath}, {"spawn", spawn}};
  const Words words(argv + 2, argv + argc);
  if (argv[1] == std::string_view("chain"))
    return rondo::launch::run_rank_connecting_on_demand([&](Runtime& runtime) { chain(runtime, words); });
  return rondo::run_rank([&](Runtime& runtime) { actions.at(argv[1])(runtime, words); });
}

// A rank that moves data in the ways that have broken RDMA libraries: transfer_probe ACTION [NUMBER]

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <numeric>
#include <thread>

#include <rondo/detail/region.hpp>
#include <rondo/runtime.hpp>

#include "comm/api/internals.hpp"
#include "comm/engine/context.hpp"
#include "tests/support/all_pairs.hpp"

namespace {

using rondo::Communicator;

void require(bool holds) {
  if (!holds) throw std::runtime_error("wrong data arrived");
}

void fill(std::span<int> data, int first) { std::iota(data.begin(), data.end(), first); }

void require_filled(std::span<const int> data, int first) {
  for (const int value : data) require(value == first++);
}

/// All-to-all of 1, 2, 4 and so on to `most` elements for each pair.
void sweep(const Communicator& world, int most) {
  rondo::test::greet_every_rank(world);
  for (int each = 1; each <= most; each *= 2) {
    std::vector<int> outgoing(world.size() * each);
    std::vector<int> incoming(outgoing.size());
    fill(outgoing, world.rank() << 20);
    world.alltoall(outgoing, incoming);
    for (int rank = 0; rank < world.size(); ++rank) {
      require_filled(std::span(incoming).subspan(rank * each, each), (rank << 20) + world.rank() * each);
    }
  }
}

/// All ranks send to rank 0, which computes for that many seconds first.
void flood(const Communicator& world, int seconds) {
  constexpr int messages = 40;
  std::vector<int> data(1'000);
  world.barrier();
  for (int i = 0; world.rank() != 0 && i < messages; ++i) {
    fill(data, world.rank() * messages + i);
    world.send(data, 0);
  }
  if (world.rank() != 0) return;
  std::this_thread::sleep_for(std::chrono::seconds(seconds));
  std::vector<int> received(world.size());
  for (int i = 0; i < messages * (world.size() - 1); ++i) {
    const int from = world.receive(data).source;
    require_filled(data, from * messages + received[from]++);
  }
}

/// Rank 1 sends rank 0 more messages than it has buffers for, over several seconds.
void trickle(const Communicator& world, int /*number*/) {
  world.barrier();
  if (world.rank() == 1) fmt::print("trickling\n");
  for (int i = 0, data = 0; i < 1'000; ++i) {
    world.rank() == 1 ? world.send(i, 0) : void(world.receive(data));
    require(world.rank() == 1 || data == i);
    if (world.rank() == 1) std::this_thread::sleep_for(std::chrono::milliseconds(4));
  }
}

/// Two ranks swap long messages, and start other processes while those are under way.
void forking(const Communicator& world, int count) {
  std::vector<int> outgoing(count);
  std::vector<int> incoming(count);
  for (int round = 0; round < 3; ++round) {
    fill(outgoing, round + world.rank());
    std::array requests{world.start_receive(incoming, 1 - world.rank()), world.start_send(outgoing, 1 - world.rank())};
    for (int forks = 0; !requests[0].test() || !requests[1].test() || forks == 0; ++forks) {
      const pid_t child = fork();
      if (child == 0) {
        std::ranges::fill(outgoing, -1);
        std::ranges::fill(incoming, -1);
        _exit(0);
      }
      // NOLINTNEXTLINE(bugprone-command-processor): a shell is what is wanted.
      require(waitpid(child, nullptr, 0) == child && (forks % 8 != 0 || std::system("true") == 0));
    }
    wait_all(requests);
    require_filled(incoming, round + 1 - world.rank());
  }
}

/// Each round has new pages at the old address, on both sides. Every other round pins them.
void remapping(const Communicator& world, int count) {
  void* address = nullptr;
  for (int round = 0; round < 4; ++round) {
    address = mmap(address, count * sizeof(int), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | (round > 0 ? MAP_FIXED : 0), -1, 0);
    const std::span data(static_cast<int*>(address), count);
    const rondo::Pin pin = round % 2 == 0 ? world.pin(data) : rondo::Pin();
    if (world.rank() == 0) fill(data, round);
    world.rank() == 0 ? world.send(data, 1) : void(world.receive(data));
    require_filled(data, round);
  }
}

/// Sends a pinned buffer that many times.
void repeating(const Communicator& world, int times) {
  std::vector<int> data(20'000);
  const rondo::Pin pin = world.pin(data);
  for (int round = 0; round < times; ++round) {
    if (world.rank() == 0) fill(data, round);
    world.rank() == 0 ? world.send(data, 1) : void(world.receive(data));
    require_filled(data, round);
  }
}

std::span<int> numbers_in(const rondo::comm::Region& region) {
  return {reinterpret_cast<int*>(region.data()), region.size() / sizeof(int)};
}

/// Two ranks swap different parts of their regions that many times. The device must move every byte by itself.
void regions(const Communicator& world, int times) {
  constexpr std::size_t count = 20'000;
  const rondo::comm::Region region(world, 4 * count * sizeof(int));
  world.barrier();
  for (int round = 0; round < times; ++round) {
    const std::span outgoing = numbers_in(region).subspan(round % 4 * count, count);
    const std::span incoming = numbers_in(region).subspan((round + 1) % 4 * count, count);
    fill(outgoing, round + world.rank());
    std::array requests{world.start_receive(incoming, 1 - world.rank()), world.start_send(outgoing, 1 - world.rank())};
    wait_all(requests);
    require_filled(incoming, round + 1 - world.rank());
  }
  require(rondo::comm::traffic_of(world).direct_bytes == times * count * sizeof(int));
}

/// Rank 0 sends from ordinary memory into a region of rank 1, and must do so by RDMA writes.
void putting(const Communicator& world, int count) {
  std::vector<int> outgoing(count);
  fill(outgoing, 7);
  const rondo::comm::Region region(world, count * sizeof(int));
  world.barrier();
  world.rank() == 0 ? world.send(outgoing, 1) : void(world.receive(numbers_in(region)));
  if (world.rank() == 1) require_filled(numbers_in(region), 7);
  require(rondo::comm::traffic_of(world).direct_bytes == (world.rank() == 0 ? region.size() : 0));
}

/// An exception ends rank 1's receive while the file "held" holds back its read or, if it receives into a region, rank
/// 0's write. The buffer then gets another use.
void abandoning(const Communicator& world, int into_region) {
  std::vector<int> ordinary(100'000);
  const rondo::comm::Region region(world, ordinary.size() * sizeof(int));
  const std::span<int> data = into_region != 0 && world.rank() == 1 ? numbers_in(region) : ordinary;
  world.barrier();
  if (world.rank() == 0) return world.send(data, 1);
  try {
    rondo::Request request = world.start_receive(data, 0);
    while (!std::filesystem::exists("held")) require(!request.test());
    throw std::runtime_error("gave up halfway");
  } catch (...) {
    fill(data, 2);
    std::filesystem::remove("held");
    std::this_thread::sleep_for(std::chrono::seconds(2));
    require_filled(data, 2);
    throw;
  }
}

/// An exception ends rank 0's send while the file "held" holds rank 1's read back. The buffer then gets another use.
void abandoning_send(const Communicator& world, int is_pinned) {
  std::vector<int> data(100'000);
  const rondo::Pin pin = is_pinned != 0 ? world.pin(data) : rondo::Pin();
  world.barrier();
  if (world.rank() == 1) {
    world.receive(data);
    return require_filled(data, 0);
  }
  try {
    fill(data, 0);
    rondo::Request request = world.start_send(data, 1);
    while (!std::filesystem::exists("held")) require(!request.test());
    throw std::runtime_error("gave up halfway");
  } catch (...) {
    fill(data, 2);
    std::filesystem::remove("held");
    std::this_thread::sleep_for(std::chrono::seconds(2));
    throw;
  }
}

/// A long message arrives whole. An exception then ends a send that has exposed no memory, and rank 0 counts the
/// node's queue pairs.
void abandoning_later(const Communicator& world, int count) {
  std::vector<int> data(count);
  world.rank() == 0 ? world.send(data, 1) : void(world.receive(data));
  if (world.rank() == 1) return;
  try {
    const rondo::Request request = world.start_send_synchronous(count, 1);
    throw std::runtime_error("gave up halfway");
  } catch (...) {
    // NOLINTNEXTLINE(bugprone-command-processor): a shell is what is wanted.
    std::ignore = std::system("echo $(rdma resource show qp | grep -c 'type RC') queue pairs");
    throw;
  }
}

/// Rank 0 sends from that many regions of 1 MiB into as many, and prints the whole MiB that the node keeps locked.
void keeping_regions(const Communicator& world, int count) {
  std::vector<rondo::comm::Region> kept;
  world.barrier();
  for (int i = 0; i < count; ++i) {
    const std::span data = numbers_in(kept.emplace_back(world, 1 << 20));
    if (world.rank() == 0) fill(data, i);
    world.rank() == 0 ? world.send(data, 1) : void(world.receive(data));
    require_filled(data, i);
  }
  world.barrier();
  rondo::comm::NodeMemory& node = rondo::comm::Internals::context_of(world).engine().router().shm().node();
  if (world.rank() == 0) fmt::print("{} MiB locked\n", node.endpoint_use().locked_bytes >> 20);
  world.barrier();
}

/// Each rank allocates a region of that many MiB, which it never touches.
void allocating(const Communicator& world, int mebibytes) {
  const rondo::comm::Region region(world, std::size_t{1} * mebibytes << 20);
  world.barrier();
}

/// Stays away from Rondo until the file "stop" exists.
void linger() {
  fmt::print("lingering\n");
  while (!std::filesystem::exists("stop")) std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(const Communicator&, int)> actions{{"sweep", sweep},
                                                                          {"flood", flood},
                                                                          {"linger", sweep},
                                                                          {"trickle", trickle},
                                                                          {"forking", forking},
                                                                          {"remapping", remapping},
                                                                          {"repeating", repeating},
                                                                          {"regions", regions},
                                                                          {"putting", putting},
                                                                          {"allocating", allocating},
                                                                          {"abandoning", abandoning},
                                                                          {"abandoning_send", abandoning_send},
                                                                          {"abandoning_later", abandoning_later},
                                                                          {"keeping_regions", keeping_regions}};
  return rondo::run_rank([&](rondo::Runtime& runtime) {
    actions.at(argv[1])(runtime.world(), argc > 2 ? std::stoi(argv[2]) : 1);
    runtime.world().barrier();
    if (runtime.world().rank() == 0) fmt::print("{} done\n", argv[1]);
    if (argv[1] == std::string_view("linger") && runtime.world().rank() == 0) linger();
  });
}

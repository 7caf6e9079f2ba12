#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>
#include <thread>

#include <rondo/detail/region.hpp>

#include "comm/api/internals.hpp"
#include "comm/engine/context.hpp"
#include "tests/comm/conformance.hpp"
#include "tests/comm/system.hpp"

namespace rondo::test {
namespace {

using comm::Region;
using comm::RegionHandle;
using Regions = Conformance;
using testing::HasSubstr;

constexpr std::size_t mebibyte = 1 << 20;

std::span<std::int64_t> numbers_at(std::byte* start, std::size_t bytes) {
  return {reinterpret_cast<std::int64_t*>(start), bytes / sizeof(std::int64_t)};
}

std::span<std::int64_t> numbers_in(const Region& region) { return numbers_at(region.data(), region.size()); }

Region region_of_pattern(const Communicator& world, std::size_t bytes, int salt = 0) {
  Region region(world, bytes);
  std::ranges::copy(pattern(bytes / sizeof(std::int64_t), world.rank(), salt), numbers_in(region).begin());
  return region;
}

bool shows_pattern(const Communicator& world, int owner, RegionHandle handle, int salt = 0) {
  const std::shared_ptr<std::byte> start = map_region(world, owner, handle);
  const std::span numbers = numbers_at(start.get(), handle.bytes);
  return std::ranges::equal(numbers, pattern(numbers.size(), owner, salt));
}

/// Returns the address space that this process's mappings of the node's shared file take up.
std::size_t mapped_shared_bytes() {
  std::size_t bytes = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/memfd:rondo") == std::string::npos) continue;
    bytes += std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return bytes;
}

TEST_P(Regions, AreMappedByExactlyTheRanksThatShareMemory) {
  run(5, [](const Communicator& world) {
    const comm::Settings& settings = GetParam().settings;
    const std::vector<int> nodes = world.nodes();
    const Region mine = region_of_pattern(world, 40'000 * world.rank());
    const std::vector<RegionHandle> handles = world.allgather(mine.handle());
    EXPECT_EQ(map_region(world, 0, handles[0]), nullptr);
    for (int owner = 1; owner < world.size(); ++owner) {
      const bool is_neighbour = settings.transports.shm && settings.single_copy && nodes[owner] == nodes[world.rank()];
      ASSERT_EQ(comm::shares_memory(world, owner), is_neighbour || owner == world.rank());
      if (comm::shares_memory(world, owner)) {
        EXPECT_TRUE(shows_pattern(world, owner, handles[owner]));
      } else {
        EXPECT_THAT(error_of([&] { map_region(world, owner, handles[owner]); }), HasSubstr("does not share"));
      }
    }
    world.barrier();
  });
}

/// Rank 0 sends rank 1 a message from the middle of one buffer to the middle of another. Returns the bytes that the two
/// ranks have moved by get and put.
std::uint64_t send_between(const Communicator& world, std::size_t count, bool from_region, bool into_region) {
  const Region region(world, (count + 2) * sizeof(std::int64_t));
  std::vector<std::int64_t> ordinary(count + 2);
  const std::span whole = (world.rank() == 0 ? from_region : into_region) ? numbers_in(region) : std::span(ordinary);
  const std::span middle = whole.subspan(1, count);
  const std::uint64_t before = comm::traffic_of(world).direct_bytes;
  if (world.rank() == 0) std::ranges::copy(pattern(count, 0), middle.begin());
  world.rank() == 0 ? world.send(middle, 1) : void(world.receive(middle));
  EXPECT_TRUE(std::ranges::equal(middle, pattern(count, 0)) && whole.front() == 0 && whole.back() == 0);
  const std::uint64_t moved = comm::traffic_of(world).direct_bytes - before;
  return world.allreduce(moved);
}

TEST_P(Regions, HoldEitherEndOfAMessage) {
  run(2, [](const Communicator& world) {
    for (const std::size_t count : {1, 3'000, 5'001, 100'001}) {
      for (const int ends : {1, 2, 3}) send_between(world, count, (ends & 1) != 0, (ends & 2) != 0);
    }
  });
}

INSTANTIATE_TEST_SUITE_P(On, Regions, all_beds, bed_name);

TEST(Region, AtEitherEndMakesALongMessageOneCopyWithNoHelpFromTheKernel) {
  run_as_processes({2}, {}, [](const Communicator& world) {
    forbid_process_vm_readv();
    for (const std::size_t count : {9'000, 100'001}) {
      for (const int ends : {0, 1, 2, 3}) {
        EXPECT_EQ(send_between(world, count, (ends & 1) != 0, (ends & 2) != 0), ends == 0 ? 0 : 8 * count);
      }
    }
  });
}

TEST(Region, IsNotWrittenOnceItsReceiveWasAbandoned) {
  comm::NodeMemory memory;
  const auto stage = memory.map<std::atomic<int>>(memory.allocate(sizeof(int)));
  const auto await_stage = [&](int wanted) {
    while (*stage < wanted) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  };
  run_as_processes({2}, {}, [&](const Communicator& world) {
    // The receiver cannot get the message, so it asks the sender to put it.
    forbid_process_vm_readv();
    const std::vector<std::int64_t> sent = pattern(100'000, 0);
    if (world.rank() == 0) {
      Request send = world.start_send(sent, 1);
      await_stage(1);
      EXPECT_FALSE(send.test());
      *stage = 2;
      leave_without_finalising();
    } else {
      const Region region(world, 8 * sent.size());
      world.probe();
      error_of([&] {
        const Request receive = world.start_receive(numbers_in(region));
        throw Error("unrelated");
      });
      *stage = 1;
      await_stage(2);
      EXPECT_THAT(numbers_in(region), testing::Each(0));
    }
    leave_without_finalising();
  });
}

TEST(Region, IsPrivateOverTcp) {
  run_as_processes({2}, network_only, [](const Communicator& world) {
    const Region region = region_of_pattern(world, 8 * mebibyte);
    EXPECT_LT(shared_bytes(), mebibyte);
    EXPECT_EQ(send_between(world, 100'000, true, true), 0);
  });
}

TEST(Region, ThatWasMadeForOneRankCannotBeMappedByAnother) {
  run_as_fibres({2}, {}, [](const Communicator& world) {
    const Region region(world.split(world.rank()), 100);
    const RegionHandle theirs = world.allgather(region.handle())[1 - world.rank()];
    EXPECT_THAT(error_of([&] { map_region(world, 1 - world.rank(), theirs); }), HasSubstr("does not share"));
  });
}

TEST(Region, IsMappedOnceAndGivesBackItsPagesAndItsMappings) {
  run_as_processes({2}, {}, [](const Communicator& world) {
    const int other = 1 - world.rank();
    const Region lasting = region_of_pattern(world, 4'096);
    const RegionHandle their_lasting = world.allgather(lasting.handle())[other];
    constexpr int rounds = 10;
    for (int round = 1; round <= rounds; ++round) {
      const Region growing = region_of_pattern(world, round * mebibyte, round);
      const RegionHandle theirs = world.allgather(growing.handle())[other];
      EXPECT_TRUE(shows_pattern(world, other, theirs, round) && shows_pattern(world, other, theirs, round));
      EXPECT_TRUE(shows_pattern(world, other, their_lasting));
      EXPECT_GT(shared_bytes(), 2 * growing.size());
      world.barrier();
    }
    world.barrier();
    EXPECT_TRUE(shows_pattern(world, other, their_lasting));
    EXPECT_EQ(comm::traffic_of(world).mappings, rounds + 1);
    EXPECT_LT(shared_bytes(), mebibyte);
    EXPECT_LT(mapped_shared_bytes(), 2 * mebibyte);
    world.barrier();
  });
}

TEST(Region, StartsAsZerosTakesNoPagesAndSuitsHugePages) {
  run_as_processes({2}, {}, [](const Communicator& world) {
    region_of_pattern(world, 3 * mebibyte);
    const Region region(world, 3 * mebibyte);
    const RegionHandle theirs = world.allgather(region.handle())[1 - world.rank()];
    EXPECT_LT(shared_bytes(), mebibyte);
    world.barrier();
    EXPECT_THAT(numbers_in(region), testing::Each(0));
    for (const std::byte* start : {region.data(), map_region(world, 1 - world.rank(), theirs).get()}) {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(start) % (2 * mebibyte), 0);
    }
  });
}

TEST(Region, KeepsItsContentsForAReaderWhenAnExceptionDestroysIt) {
  run_as_processes({2}, {}, [](const Communicator& world) {
    RegionHandle handle;
    Region later;
    if (world.rank() == 0) {
      error_of([&] {
        const Region region = region_of_pattern(world, mebibyte);
        handle = region.handle();
        throw Error("unrelated");
      });
      later = region_of_pattern(world, mebibyte, 1);
    }
    world.broadcast(handle);
    EXPECT_TRUE(shows_pattern(world, 0, handle));
    world.barrier();
  });
}

TEST(Region, OfAProcessThatHasEndedIsFreedByTheAgent) {
  const auto node = std::make_shared<comm::NodeMemory>();
  node->add_process(comm::ProcessId{0});
  const auto leaked = comm::MemoryRegistry(node, comm::ProcessId{0}).allocate(8 * mebibyte, true);
  std::ranges::fill(leaked->bytes, std::byte{1});
  EXPECT_GT(shared_bytes(), 8 * mebibyte);
  node->remove_process(comm::ProcessId{0});
  EXPECT_LT(shared_bytes(), mebibyte);
}

TEST(Region, OfAProcessThatHasEndedIsUnmappedByItsReaders) {
  const auto node = std::make_shared<comm::NodeMemory>();
  for (const unsigned process : {0, 1, 2}) node->add_process(comm::ProcessId{process});
  comm::MemoryRegistry reader(node, comm::ProcessId{0});
  reader.try_map(comm::ProcessId{1}, {2 * mebibyte, 64 * mebibyte, 1});
  EXPECT_GT(mapped_shared_bytes(), 64 * mebibyte);
  node->remove_process(comm::ProcessId{1});
  reader.try_map(comm::ProcessId{2}, {2 * mebibyte, 100, 1});
  EXPECT_LT(mapped_shared_bytes(), 2 * mebibyte);
}

TEST(Region, OfAProcessThatHasEndedGivesAReceiveNothing) {
  run_as_processes({2}, {}, [](const Communicator& world) {
    const Region region = region_of_pattern(world, 100'000);
    if (world.rank() == 0) {
      const Request send = world.start_send(numbers_in(region), 1);
      leave_without_finalising();
    }
    world.probe();
    comm::Internals::context_of(world).engine().router().shm().node().remove_process(comm::ProcessId{0});
    Request receive = world.start_receive(numbers_in(region));
    EXPECT_FALSE(receive.test());
    leave_without_finalising();
  });
}

TEST(Region, SurvivesAForkedChildThatDestroysIt) {
  run_as_processes({2}, {}, [](const Communicator& world) {
    Region region = region_of_pattern(world, mebibyte);
    const pid_t child = checked(fork(), "fork");
    if (child == 0) {
      region = {};
      _exit(0);
    }
    checked(waitpid(child, nullptr, 0), "wait for the child");
    EXPECT_TRUE(shows_pattern(world, world.rank(), region.handle()));
  });
}

bool is_left_out_of_core_dumps(const std::byte* start) {
  std::ifstream maps("/proc/self/smaps");
  const std::string range = fmt::format("{:x}-", reinterpret_cast<std::uintptr_t>(start));
  std::string line;
  while (std::getline(maps, line) && !line.starts_with(range)) continue;
  while (std::getline(maps, line) && !line.starts_with("VmFlags:")) continue;
  return line.find(" dd") != std::string::npos;
}

TEST(Region, IsOnlyInTheCoreDumpOfItsOwner) {
  run_as_processes({2}, {}, [](const Communicator& world) {
    const Region region(world, mebibyte);
    const RegionHandle theirs = world.allgather(region.handle())[1 - world.rank()];
    EXPECT_FALSE(is_left_out_of_core_dumps(region.data()));
    EXPECT_TRUE(is_left_out_of_core_dumps(map_region(world, 1 - world.rank(), theirs).get()));
  });
}

TEST(NodeMemory, OfAnotherVersionIsRefused) {
  const comm::NodeMemory node;
  // The first release began its directory with the creator's pid.
  const pid_t creator = getpid();
  checked(pwrite(node.descriptor(), &creator, sizeof creator, 0), "write the directory");
  EXPECT_THAT(error_of([&] { comm::NodeMemory(Descriptor(dup(node.descriptor()))); }), HasSubstr("another version"));
}

/// Lowers a soft limit of this process while it lives.
class LoweredLimit {
 public:
  LoweredLimit(decltype(RLIMIT_AS) resource, rlim_t bytes) : resource_(resource) {
    getrlimit(resource, &before_);
    const rlimit lowered{bytes, before_.rlim_max};
    checked(setrlimit(resource, &lowered), "lower a limit");
  }
  ~LoweredLimit() { setrlimit(resource_, &before_); }

 private:
  decltype(RLIMIT_AS) resource_;
  rlimit before_{};
};

TEST(Region, IsPrivateOnANodeThatLimitsAddressSpaceOrFiles) {
  for (const auto& [resource, bytes] :
       {std::pair(RLIMIT_AS, rlim_t{1} << 50), std::pair(RLIMIT_FSIZE, rlim_t{1} << 30)}) {
    const LoweredLimit limit(resource, bytes);
    run_as_fibres({2}, {}, [](const Communicator& world) {
      EXPECT_FALSE(comm::shares_memory(world, 1 - world.rank()));
      send_between(world, 100'000, true, true);
    });
  }
}

TEST(Region, ThatCannotBeHadIsAnError) {
  run_as_processes({2}, {}, [](const Communicator& world) {
    for (const std::size_t bytes : {std::size_t{1} << 47, ~std::size_t{0}}) {
      EXPECT_THAT(error_of([&] { Region(world, bytes); }), HasSubstr("cannot allocate " + std::to_string(bytes)));
    }
    const Region region(world, 64 * mebibyte);
    const RegionHandle theirs = world.allgather(region.handle())[1 - world.rank()];
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const LoweredLimit limit(RLIMIT_AS, pages * getpagesize() + 32 * mebibyte);
    EXPECT_THAT(error_of([&] { map_region(world, 1 - world.rank(), theirs); }), HasSubstr("(ulimit -v)"));
  });
}

// The sanitizer cannot go on without mappings of its own.
#ifndef __SANITIZE_ADDRESS__
TEST(Region, ThatIsOneMappingTooManyNamesThatLimit) {
  run_as_processes({1}, {}, [](const Communicator& world) {
    // The heap cannot grow at the limit either, and the message needs some of it.
    std::string room(64 << 10, ' ');
    // Neighbours with different protections do not merge.
    for (int protection = PROT_NONE; mmap(nullptr, 1, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;) {
      protection ^= PROT_READ;
    }
    std::string().swap(room);
    EXPECT_THAT(error_of([&] { Region(world, 100); }), HasSubstr("raise vm.max_map_count"));
  });
}
#endif

TEST(Traffic, CountsTheMessagesThatARankSends) {
  run_as_fibres({2}, {}, [](const Communicator& world) {
    for (const std::size_t count : {1, 100'000}) {
      world.rank() == 0 ? world.send(pattern(count, 0), 1) : void(world.receive_vector<std::int64_t>());
    }
    EXPECT_EQ(comm::traffic_of(world).messages, world.rank() == 0 ? 2 : 0);
    EXPECT_EQ(comm::traffic_of(world).message_bytes, world.rank() == 0 ? 800'008 : 0);
  });
}

TEST(Caller, NamesTheLibraryCallInAReport) {
  const auto body = [](const Communicator& world) {
    world.receive({}, 1 - world.rank(), 0, Caller(Caller::current()).inside("fill_halo"));
  };
  EXPECT_THAT(error_of([&] { run_as_fibres({2}, {}, body); }),
              testing::ContainsRegex("receive from rank 1 with tag 0 at .*regions_test.cpp:[0-9]+ .in fill_halo."));
}

}  // namespace
}  // namespace rondo::test

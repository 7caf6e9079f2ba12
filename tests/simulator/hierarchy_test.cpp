// Collectives across hosts: their results under any placement, and what they cost.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <numeric>

#include <rondo/detail/region.hpp>

#include "tests/simulator/programs/collectives.hpp"
#include "tests/simulator/simulation.hpp"

namespace rondo::sim {
namespace {

using Placement = std::vector<int>;

Placement placed(int ranks, const std::function<int(int)>& host_of) {
  Placement hosts(ranks);
  for (int rank = 0; rank < ranks; ++rank) hosts[rank] = host_of(rank);
  return hosts;
}

Placement in_blocks(int hosts, int each) {
  return placed(hosts * each, [&](int rank) { return rank / each; });
}

std::vector<Placement> placements_of(int ranks) {
  Random random(ranks);
  return {placed(ranks, [](int /*rank*/) { return 0; }),
          placed(ranks, [](int rank) { return rank; }),
          placed(ranks, [](int rank) { return rank / 3; }),
          placed(ranks, [](int rank) { return rank % 3; }),
          placed(ranks, [](int rank) { return std::bit_width<unsigned>(rank); }),
          placed(ranks, [&](int /*rank*/) { return random.below(6); })};
}

void run_on(const Placement& hosts, const Rank::Body& body) {
  const Outcome outcome = simulate({.hosts = hosts}, body);
  EXPECT_EQ(outcome.ending, Ending::completed) << outcome.report << "\non " << testing::PrintToString(hosts);
}

std::vector<Words> inputs_of(int ranks, std::size_t count) {
  std::vector<Words> inputs(ranks, Words(count));
  for (int rank = 0; rank < ranks; ++rank)
    std::iota(inputs[rank].begin(), inputs[rank].end(), (rank + 3ULL) << 33 | 1ULL << 32);
  return inputs;
}

TEST(HostMap, AnswersAsATableWouldAndIsOneRunForAnEvenPlacement) {
  for (int ranks = 1; ranks <= 40; ++ranks) {
    for (const Placement& labels : placements_of(ranks)) {
      const comm::RankHosts map = comm::HostMap::of(labels);
      std::vector<int> firsts;
      for (int rank = 0; rank < ranks; ++rank) {
        const int first = std::ranges::find(labels, labels[rank]) - labels.begin();
        if (first == rank) firsts.push_back(rank);
        ASSERT_EQ(firsts.at(map.host_of(rank)), first);
        ASSERT_EQ(map.first_rank_of(map.host_of(rank)), first);
        const std::vector<int> together = map.ranks_of(map.host_of(rank));
        ASSERT_EQ(std::ssize(together), std::ranges::count(labels, labels[rank]));
        ASSERT_TRUE(std::ranges::binary_search(together, rank));
      }
      EXPECT_EQ(map.hosts(), std::ssize(firsts));
      EXPECT_EQ(map.is_in_blocks(), std::ranges::is_sorted(placed(ranks, [&](int rank) { return map.host_of(rank); })));
    }
  }
  EXPECT_EQ(comm::HostMap::of(in_blocks(200, 24)).runs.size(), 1);
  EXPECT_EQ(comm::HostMap::of(placed(4'801, [](int rank) { return rank % 200; })).runs.size(), 1);
}

TEST(PackedTable, KeepsNumbersOfEveryWidthAcrossItsWords) {
  for (int width = 0; width <= 32; ++width) {
    const auto mask = static_cast<std::uint32_t>((std::uint64_t{1} << width) - 1);
    std::vector<std::uint32_t> numbers(130, mask);
    for (std::uint32_t i = 1; i < numbers.size(); i += 2) numbers[i] = i * 0x9e3779b9 & mask;
    const comm::PackedTable table(numbers);
    for (std::size_t i = 0; i < numbers.size(); ++i) ASSERT_EQ(table[i], numbers[i]) << width << " bits";
  }
}

void expect_model_under_any_placement(const CollectiveKind& kind, const std::vector<Words>& inputs,
                                      const std::vector<int>& roots) {
  const auto ranks = static_cast<int>(inputs.size());
  std::vector<Words> due;
  for (const int root : roots) {
    for (int rank = 0; rank < ranks; ++rank) due.push_back(kind.model(inputs, rank, root));
  }
  for (const Placement& hosts : placements_of(ranks)) {
    run_on(hosts, [&](Rank& rank) {
      const int self = rank.world().rank();
      for (std::size_t i = 0; i < roots.size(); ++i) {
        if (kind.call(rank.world(), inputs[self], roots[i]) != due[i * ranks + self]) throw Error("wrong result");
      }
    });
  }
}

TEST(Hierarchy, EveryCollectiveGivesWhatItsModelSaysUnderAnyPlacement) {
  for (const auto& [ranks, count] : {std::pair{7, 0}, {7, 1}, {23, 2}, {23, 200}, {7, 10'000}}) {
    const std::vector<Words> inputs = inputs_of(ranks, count * ranks);
    const std::vector<int> roots = count > 100 ? std::vector{ranks - 2} : std::vector{0, 4, ranks - 1};
    for (const CollectiveKind& kind : collective_kinds()) {
      SCOPED_TRACE(fmt::format("{} of {} words for each of {} ranks", kind.name, count, ranks));
      expect_model_under_any_placement(kind, inputs, roots);
    }
  }
}

/// Neither commutes nor associates, so its result tells the exact tree.
constexpr auto entangle = [](std::uint64_t left, std::uint64_t right) {
  return std::rotl(left, 7) * 0x9e3779b97f4a7c15 + right * 3 + 1;
};

Words tree_of(std::span<const Words> inputs) {
  if (inputs.size() == 1) return inputs.front();
  const std::size_t half = std::bit_floor(inputs.size() - 1);
  Words left = tree_of(inputs.first(half));
  std::ranges::transform(left, tree_of(inputs.subspan(half)), left.begin(), entangle);
  return left;
}

/// What the reductions of so many ranks must give: element r is the tree of the ranks up to r.
struct Trees {
  Trees(int ranks, std::size_t count) : inputs(inputs_of(ranks, count)), due(ranks) {
    for (int rank = 0; rank < ranks; ++rank) due[rank] = tree_of(std::span(inputs).first(rank + 1));
  }

  void check(const Communicator& ranks) const {
    const int self = ranks.rank();
    const Words& in = inputs[self];
    const auto require = [](bool holds, const char* name) {
      if (!holds) throw Error(fmt::format("{} took another tree", name));
    };
    Words out = in;
    ranks.allreduce(out, out, entangle);
    require(out == due.back(), "allreduce");
    out = in;
    ranks.reduce(in, out, ranks.size() - 2, entangle);
    require(out == (self == ranks.size() - 2 ? due.back() : in), "reduce");
    out = in;
    ranks.exclusive_scan(in, out, entangle);
    require(out == (self == 0 ? in : due[self - 1]), "exclusive_scan");
    ranks.scan(in, out, entangle);
    require(out == due[self], "scan");

    std::vector<Block> blocks(ranks.size());
    const std::size_t each = in.size() / ranks.size();
    for (int rank = 0; rank < ranks.size(); ++rank) blocks[rank] = {(ranks.size() - 1 - rank) * each, each};
    out.resize(each);
    ranks.reduce_scatter(in, blocks, out, entangle);
    require(std::equal(out.begin(), out.end(), due.back().begin() + blocks[self].offset), "reduce_scatter");
  }

  std::vector<Words> inputs;
  std::vector<Words> due;
};

TEST(Hierarchy, ReductionsHaveTheSameBitsUnderAnyPlacement) {
  for (const auto& [ranks, count] : {std::pair{2, 1}, {21, 1}, {70, 75}, {13, 1'500}, {21, 9'001}, {5, 140'001}}) {
    const Trees trees(ranks, count);
    for (const Placement& hosts : placements_of(ranks)) run_on(hosts, [&](Rank& rank) { trees.check(rank.world()); });
  }
}

TEST(Hierarchy, SplitAndMergedCommunicatorsHaveTheSameBitsAndUseTheirLeaders) {
  const Trees trees(11, 12);
  const auto check = [&](const Communicator& ranks) {
    trees.check(ranks);
    const std::uint64_t before = comm::traffic_of(ranks).messages;
    ranks.barrier();
    EXPECT_EQ(ranks.allreduce(comm::traffic_of(ranks).messages - before), 4) << "two for each link of three hosts";
  };
  run_on(placed(22, [](int rank) { return rank % 3; }),
         [&](Rank& rank) { check(rank.world().split(rank.world().rank() % 2, -rank.world().rank()).dup()); });
  run_on({0, 0, 1, 1, 1, 0}, [&](Rank& rank) {
    check(rank.spawn(rank.world(), {2, 1, 2, 0, 2}, [&](Rank& child) { check(child.parents()->merge()); }).merge(1));
  });
}

TEST(Hierarchy, ElementsTooLongForTheSharedBufferAreReducedWhole) {
  using Wide = std::array<std::uint64_t, 9'000>;
  const Trees trees(7, 1);
  const auto entangle_last = [](Wide left, const Wide& right) {
    left.back() = entangle(left.back(), right.back());
    return left;
  };
  for (const Placement& hosts : placements_of(7)) {
    run_on(hosts, [&](Rank& rank) {
      std::vector<Wide> data(1);
      data[0].back() = trees.inputs[rank.world().rank()][0];
      rank.world().allreduce(data, data, entangle_last);
      EXPECT_EQ(data[0].back(), trees.due.back()[0]);
    });
  }
}

TEST(Hierarchy, PartOfAnotherLengthIsNamedWhetherItIsShortOrLong) {
  for (const std::size_t expected : {0, 8, 5'000}) {
    for (const std::size_t sent : {0, 8, 5'000}) {
      if (sent == expected) continue;
      const Outcome outcome = simulate({.hosts = in_blocks(3, 2)}, [&](Rank& rank) {
        std::vector<char> all(expected);
        std::vector<Block> blocks(6);
        blocks[5].count = expected;
        rank.world().gatherv(std::vector<char>(rank.world().rank() == 5 ? sent : 0), all, blocks, 1);
      });
      EXPECT_THAT(outcome.report, testing::HasSubstr(fmt::format("rank 1 expects {} bytes from rank 5, which sent {}",
                                                                 expected, sent)));
    }
  }
}

TEST(Hierarchy, HostsInDifferentCollectivesAreReported) {
  for (const CollectiveKind& kind : collective_kinds()) {
    const Outcome outcome = simulate({.hosts = in_blocks(3, 2)}, [&](Rank& rank) {
      rank.world().rank() < 4 ? void(kind.call(rank.world(), Words(6), 0)) : rank.world().barrier();
    });
    EXPECT_THAT(outcome.report, testing::AllOf(testing::HasSubstr("mismatch"), testing::HasSubstr("called barrier")))
        << kind.name;
  }
}

/// What one call costs, once its connections are there.
struct Cost {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  std::uint64_t most_bytes_of_a_rank = 0;
  /// Its time over the longest that a message can take, which is at most the length of its longest chain of messages.
  double rounds = 0;
  int links = 0;
};

Cost cost_of(const Placement& hosts, const std::function<void(const Communicator&)>& call) {
  constexpr double start_seconds = 100;
  const Conditions conditions{.turn = {1e-9}, .wire = {1e-3}, .frames_per_link = 64};
  Cost cost;
  const Outcome outcome = simulate({.hosts = hosts, .conditions = conditions}, [&](Rank& rank) {
    call(rank.world());
    rank.compute(start_seconds - rank.now());
    const comm::Traffic before = comm::traffic_of(rank.world());
    call(rank.world());
    const comm::Traffic after = comm::traffic_of(rank.world());
    cost.messages += after.messages - before.messages;
    cost.bytes += after.message_bytes - before.message_bytes;
    cost.most_bytes_of_a_rank = std::max(cost.most_bytes_of_a_rank, after.message_bytes - before.message_bytes);
    cost.rounds = std::max(cost.rounds, (rank.now() - start_seconds) / (2 * conditions.wire.mean_seconds));
  });
  EXPECT_EQ(outcome.ending, Ending::completed) << outcome.report;
  for (const HostCounts& host : outcome.hosts) cost.links += host.sockets;
  cost.links /= 2;
  return cost;
}

/// Returns the call of a kind of collective with so many words for each rank, and the last rank as its root.
std::function<void(const Communicator&)> call_of(std::string_view name, std::size_t words) {
  // With an operator of its own, an allreduce would be followed by a second one that compares the results.
  if (name == "allreduce") {
    return [words](const Communicator& ranks) {
      Words data(words);
      ranks.allreduce(data, data);
    };
  }
  const CollectiveKind& kind = *std::ranges::find(collective_kinds(), name, &CollectiveKind::name);
  return [&kind, words](const Communicator& ranks) { kind.call(ranks, Words(words), ranks.size() - 1); };
}

struct Size {
  int hosts;
  int each;
  /// The most links between two hosts of the tree.
  int diameter;
};
constexpr std::array<Size, 4> sizes_of_jobs{{{2, 3, 1}, {3, 12, 2}, {16, 4, 4}, {64, 3, 6}}};

TEST(CostOfShort, CollectivesIsAMessageEachWayOverTheLinksOfOneTree) {
  for (const auto& [hosts, each, diameter] : sizes_of_jobs) {
    const int links = hosts - 1;
    const int local = hosts * (each - 1);
    const std::size_t ranks = hosts * each;
    const auto barrier = [](const Communicator& world) { world.barrier(); };
    const auto split = [](const Communicator& world) { world.split(0); };
    const std::vector<std::tuple<const char*, std::function<void(const Communicator&)>, int>> calls{
        {"barrier", barrier, 2 * links},
        {"split", split, 2 * links},
        {"broadcast", call_of("broadcast", 1), links},
        {"allreduce", call_of("allreduce", 1), 2 * links},
        {"scan", call_of("scan", 1), 2 * links},
        {"allgather", call_of("allgather", ranks), 2 * links},
        {"reduce_scatter", call_of("reduce_scatter", ranks), 2 * links},
        {"gather", call_of("gather", ranks), links + local + 1},
        {"scatter", call_of("scatter", ranks), links + local + 1}};
    for (const auto& [name, call, messages] : calls) {
      SCOPED_TRACE(fmt::format("{} on {} hosts", name, hosts));
      const Cost cost = cost_of(in_blocks(hosts, each), call);
      EXPECT_EQ(cost.messages, messages);
      EXPECT_EQ(cost.links, links);
      EXPECT_LE(cost.rounds, diameter);
    }
  }
}

TEST(CostOfShort, AllreduceInBytesGrowsWithTheHostsUnlessRanksAreDealtInTurn) {
  // A link carries a value down, and up it a value with its subtree, which takes 8 bytes to name.
  EXPECT_EQ(cost_of(in_blocks(64, 4), call_of("allreduce", 1)).bytes, 62 * 8 + 63 * 16 + 2 * 16);
  const Cost in_turn = cost_of(placed(36, [](int rank) { return rank % 3; }), call_of("allreduce", 1));
  EXPECT_EQ(in_turn.messages, 4);
  EXPECT_EQ(in_turn.links, 2);
  EXPECT_LE(in_turn.bytes, 36 * 16 + 12 * 16 + 8);
}

TEST(CostOfShort, AlltoallIsLogarithmicInTheHosts) {
  for (const auto& [hosts, each, diameter] : sizes_of_jobs) {
    const int steps = std::bit_width<unsigned>(hosts - 1);
    const Cost cost = cost_of(in_blocks(hosts, each), call_of("alltoall", hosts * each));
    EXPECT_EQ(cost.messages, hosts * steps + 2 * hosts * (each - 1));
    EXPECT_LE(cost.links, hosts * steps + hosts - 1);
    // The model's long messages, which the last steps are, wait for a request and an answer.
    EXPECT_LE(cost.rounds, 3 * steps);
  }
}

TEST(CostOfLong, CollectivesIsTheFewestBytesThatMustCrossBetweenHosts) {
  constexpr std::size_t words = 3 << 15;
  constexpr std::size_t bytes = 8 * words;
  for (const auto& [hosts, each] : {std::pair<std::size_t, std::size_t>{3, 4}, {12, 2}}) {
    SCOPED_TRACE(fmt::format("{} hosts", hosts));
    const Placement placement = in_blocks(hosts, each);
    const std::size_t of_other_hosts = bytes / hosts * (hosts - 1);
    const Cost broadcast = cost_of(placement, call_of("broadcast", words));
    EXPECT_EQ(broadcast.bytes, bytes * (hosts - 1));
    EXPECT_EQ(broadcast.most_bytes_of_a_rank, hosts == 3 ? bytes : 2 * bytes);
    const Cost allgather = cost_of(placement, call_of("allgather", words));
    EXPECT_EQ(allgather.bytes, hosts * of_other_hosts);
    EXPECT_EQ(allgather.most_bytes_of_a_rank, of_other_hosts);
    const Cost allreduce = cost_of(placement, call_of("allreduce", words));
    EXPECT_EQ(allreduce.bytes, 2 * hosts * of_other_hosts);
    EXPECT_EQ(allreduce.most_bytes_of_a_rank, 2 * of_other_hosts);
    // A leader also hands the other ranks of its host their blocks.
    const std::size_t part = bytes / hosts / each;
    EXPECT_EQ(cost_of(placement, call_of("reduce_scatter", words)).most_bytes_of_a_rank,
              of_other_hosts + (each - 1) * part);
    EXPECT_EQ(cost_of(placement, call_of("alltoall", words)).most_bytes_of_a_rank, bytes - part);
    EXPECT_EQ(cost_of(placement, call_of("scan", words)).most_bytes_of_a_rank, 2 * (bytes - part));
  }
}

}  // namespace
}  // namespace rondo::sim

#include <gmock/gmock.h>

#include <set>

#include "tests/support/shell.hpp"
#include "tests/topology/synthetic.hpp"

namespace rondo::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;
using topology::Binding;
using topology::BindTo;
using topology::MapBy;
using topology::place;

class Placement : public testing::Test {
 protected:
  std::vector<std::string> placed(int ranks, const topology::Policy& policy = {}) const {
    return bindings(place(machine, ranks, policy));
  }

  void use_four_slow_then_four_fast_cores() {
    const Shell shell;
    write_hybrid_machine(shell.folder() / "hybrid.xml", "package:1 l3:2 core:4 pu:1", "4-7");
    machine = discover_with("HWLOC_XMLFILE", shell.folder() / "hybrid.xml");
  }

  topology::Machine machine = synthetic_machine(two_sockets_with_smt);
};

TEST_F(Placement, GivesEachRankAnEqualShareOfWholeCores) {
  EXPECT_THAT(placed(1), ElementsAre("0-31"));
  EXPECT_THAT(placed(4), ElementsAre("0-3,16-19", "4-7,20-23", "8-11,24-27", "12-15,28-31"));
  EXPECT_THAT(place(machine, 4, {}), Each(Field(&Binding::threads, 4)));
}

TEST_F(Placement, SpreadsLeftOverCoresSoThatNoRankStraddlesPackages) {
  machine = synthetic_machine("package:2 core:5 pu:1");
  EXPECT_THAT(placed(4), ElementsAre("0-1", "2-3", "5-6", "7-8"));
}

TEST_F(Placement, PacksRanksByCore) {
  EXPECT_THAT(placed(3, {.map_by = MapBy::core}), ElementsAre("0,16", "1,17", "2,18"));
  EXPECT_THAT(placed(2, {.map_by = MapBy::core, .cores_per_rank = 3}), ElementsAre("0-2,16-18", "3-5,19-21"));
}

TEST_F(Placement, DealsRanksToDomainsInTurn) {
  EXPECT_THAT(placed(4, {.map_by = MapBy::package}),
              ElementsAre("0-3,16-19", "8-11,24-27", "4-7,20-23", "12-15,28-31"));
  EXPECT_THAT(placed(2, {.map_by = MapBy::numa}), ElementsAre("0-3,16-19", "4-7,20-23"));
  EXPECT_THAT(placed(3, {.map_by = MapBy::l3, .bind_to = BindTo::core}), ElementsAre("0,16", "2,18", "4,20"));
}

TEST_F(Placement, PassesOverADomainThatIsFull) {
  machine = synthetic_machine("package:2 core:3 pu:1");
  machine.cores.erase(machine.cores.begin(), machine.cores.begin() + 2);
  EXPECT_THAT(placed(4, {.map_by = MapBy::package}), ElementsAre("2", "3", "4", "5"));
}

TEST_F(Placement, WidensABindingToTheDomainAroundIt) {
  EXPECT_THAT(placed(3, {.map_by = MapBy::core, .bind_to = BindTo::l3}),
              ElementsAre("0-1,16-17", "0-1,16-17", "2-3,18-19"));
  EXPECT_THAT(placed(1, {.map_by = MapBy::core, .bind_to = BindTo::numa}), ElementsAre("0-3,16-19"));
  EXPECT_THAT(placed(2, {.bind_to = BindTo::package, .cores_per_rank = 1}), ElementsAre("0-7,16-23", "8-15,24-31"));
}

TEST_F(Placement, BindsNobodyWhenOversubscribed) {
  EXPECT_THAT(placed(17), Each(""));
  EXPECT_THAT(place(machine, 17, {}), Each(Field(&Binding::threads, 1)));
  EXPECT_THAT(placed(6, {.cores_per_rank = 3}), Each(""));
}

TEST_F(Placement, KeepsTheShareOfThreadsWithoutBinding) {
  EXPECT_THAT(placed(2, {.bind_to = BindTo::none}), Each(""));
  EXPECT_THAT(place(machine, 2, {.bind_to = BindTo::none}), Each(Field(&Binding::threads, 8)));
}

TEST_F(Placement, SharesAQuotaAndBindsOnlyOnRequest) {
  machine.quota = 3.5;
  EXPECT_EQ(machine.slots(), 4);
  EXPECT_THAT(place(machine, 2, {}), Each(Field(&Binding::threads, 2)));
  EXPECT_THAT(placed(2), Each(""));
  EXPECT_THAT(placed(2, {.bind_to = BindTo::core}), ElementsAre("0,16", "8,24"));
}

TEST_F(Placement, FillsFastCoresFirst) {
  use_four_slow_then_four_fast_cores();
  EXPECT_THAT(placed(4, {.bind_to = BindTo::core}), ElementsAre("4", "5", "6", "7"));
  EXPECT_THAT(placed(6, {.map_by = MapBy::core}), ElementsAre("4", "5", "6", "7", "0", "1"));
  EXPECT_THAT(placed(1, {.map_by = MapBy::l3}), ElementsAre("4-7"));
}

TEST_F(Placement, SharesFastCoresEvenlyAndListsThemFirst) {
  use_four_slow_then_four_fast_cores();
  EXPECT_THAT(placed(2), ElementsAre("0-1,4-5", "2-3,6-7"));
  EXPECT_EQ(place(machine, 2, {})[1].own.front().id, 6);
}

TEST_F(Placement, NeverGivesACoreToTwoRanks) {
  for (topology::Core& core : machine.cores) core.speed = core.id % 3;
  for (const MapBy map_by : {MapBy::slot, MapBy::node, MapBy::package, MapBy::numa, MapBy::l3, MapBy::core}) {
    for (int ranks = 1; ranks <= 16; ++ranks) {
      std::set<int> given;
      for (const Binding& binding : place(machine, ranks, {.map_by = map_by})) {
        EXPECT_EQ(binding.own.size(), binding.threads);
        for (const topology::Core& core : binding.own) EXPECT_TRUE(given.insert(core.id).second);
      }
    }
  }
}

using Ranks = std::vector<int>;

std::vector<Ranks> assigned(std::initializer_list<topology::Capacity> hosts, int ranks, MapBy map_by) {
  return topology::assign_to_hosts(hosts, ranks, map_by);
}

TEST(Hosts, AreFilledInTurnBySlot) {
  EXPECT_THAT(assigned({{2}, {3}, {2}}, 4, MapBy::slot), ElementsAre(Ranks{0, 1}, Ranks{2, 3}, Ranks{}));
}

TEST(Hosts, AreDealtRanksByNode) {
  EXPECT_THAT(assigned({{1}, {3}, {2}}, 5, MapBy::node), ElementsAre(Ranks{0}, Ranks{1, 3}, Ranks{2, 4}));
  EXPECT_THAT(assigned({{4}, {4}}, 2, MapBy::node), ElementsAre(Ranks{0}, Ranks{1}));
}

TEST(Hosts, AreOversubscribedInProportion) {
  EXPECT_THAT(assigned({{1}, {2}}, 6, MapBy::slot), ElementsAre(Ranks{0, 1}, Ranks{2, 3, 4, 5}));
  EXPECT_THAT(assigned({{1}, {2}}, 6, MapBy::node), ElementsAre(Ranks{0, 2}, Ranks{1, 3, 4, 5}));
  EXPECT_THAT(assigned({{2}, {2}}, 5, MapBy::slot), ElementsAre(Ranks{0, 1, 2}, Ranks{3, 4}));
}

TEST(Hosts, ThatRunRanksFillTheirFreeSlotsAndThenTheLeastCrowded) {
  const std::initializer_list<topology::Capacity> hosts = {{.slots = 2, .limit = 1, .taken = 2}, {4, 9, 3}, {2, 9, 0}};
  EXPECT_THAT(assigned(hosts, 2, MapBy::slot), ElementsAre(Ranks{}, Ranks{0}, Ranks{1}));
  EXPECT_THAT(assigned(hosts, 7, MapBy::slot), ElementsAre(Ranks{0}, Ranks{1, 2, 3}, Ranks{4, 5, 6}));
}

TEST(Hosts, AreNeverFilledBeyondTheirLimits) {
  EXPECT_THAT(assigned({{2, 2}, {1}}, 5, MapBy::slot), ElementsAre(Ranks{0, 1}, Ranks{2, 3, 4}));
  EXPECT_THAT(assigned({{1, 2}, {1, 3}}, 5, MapBy::node), ElementsAre(Ranks{0, 2}, Ranks{1, 3, 4}));
}

}  // namespace
}  // namespace rondo::test

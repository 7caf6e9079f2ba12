#include "topology/placement/devices.hpp"

#include <gmock/gmock.h>

#include <random>

#include "tests/support/shell.hpp"
#include "tests/topology/synthetic.hpp"

namespace rondo::test {
namespace {

using testing::ElementsAre;

/// The device of each rank of the last world, as each works it out for itself.
std::vector<std::size_t> devices_chosen(const std::array<std::string_view, 4>& by_domain,
                                        const std::vector<std::string>& devices, const topology::RankCpus& cpus) {
  const Shell shell;
  shell.write("machine.xml", machine_with_devices(by_domain));
  setenv("HWLOC_XMLFILE", (shell.folder() / "machine.xml").c_str(), 1);
  std::vector<std::size_t> chosen(cpus.back().size());
  for (int rank = 0; std::size_t& device : chosen) device = topology::choose_device(devices, cpus, rank++);
  unsetenv("HWLOC_XMLFILE");
  return chosen;
}

TEST(Devices, GoToTheRanksNearestThem) {
  EXPECT_THAT(devices_chosen({}, {"0000:3B:00.0", "0000:2B:00.0", "0000:1B:00.0", "0000:0B:00.0"},
                             {{"0-1", "2-3", "4-5", "6-7"}}),
              ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(devices_chosen({"0", "", "", "1"}, {"unknown", "mlx5_1", "mlx5_0"}, {{"7"}}), ElementsAre(1));
}

TEST(Devices, OfTheSamePackageAreNearerThanThoseOfAnother) {
  EXPECT_THAT(devices_chosen({"0", "", "1", ""}, {"mlx5_1", "mlx5_0"}, {{"2", "6"}}), ElementsAre(1, 0));
}

TEST(Devices, AreNotSharedWhileOthersIdle) {
  const std::vector<std::string> four = {"mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"};
  // The ranks are dealt to the packages in turn, and then packed into one.
  EXPECT_THAT(devices_chosen({"01", "", "23", ""}, four, {{"0", "4", "1", "5"}}), ElementsAre(0, 2, 1, 3));
  EXPECT_THAT(devices_chosen({"01", "", "23", ""}, four, {{"2", "3", "0", "1"}}), ElementsAre(2, 3, 0, 1));
  EXPECT_THAT(devices_chosen({"01", "", "23", ""}, four, {{"0-7", "0-7", "0-7", "0-7"}}), ElementsAre(0, 1, 2, 3));
}

TEST(Devices, ThatAnEarlierWorldHasLeftFreeComeFirst) {
  EXPECT_THAT(devices_chosen({"01", "", "2", ""}, {"mlx5_0", "mlx5_1", "mlx5_2"}, {{"0"}, {"1", "2"}}),
              ElementsAre(1, 2));
}

TEST(Devices, AreSharedEvenlyWhateverTheDistances) {
  std::mt19937 random;
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<int> users(1 + random() % 8);
    std::vector<int> counted(users.size());
    for (int world = 0; world < 3; ++world) {
      std::vector distances(random() % 20, std::vector<topology::Distance>(users.size()));
      for (std::vector<topology::Distance>& row : distances) {
        for (topology::Distance& distance : row) distance.enclosing_cpus = static_cast<int>(random() % 3);
      }
      for (const std::size_t device : topology::deal_devices(distances, users)) ++counted.at(device);
      ASSERT_EQ(counted, users);
      ASSERT_LE(std::ranges::max(users) - std::ranges::min(users), 1);
    }
  }
}

}  // namespace
}  // namespace rondo::test

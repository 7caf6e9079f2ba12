#include "topology/placement/reservation.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/topology/synthetic.hpp"

namespace rondo::test {
namespace {

using testing::ElementsAre;

class Reservations : public testing::Test {
 protected:
  topology::Reservation reserve(int ranks, const topology::Policy& policy = {}) const {
    return {machine_, ranks, policy, "rondo-test-" + std::to_string(getpid())};
  }

 private:
  topology::Machine machine_ = synthetic_machine("core:6 pu:1");
};

TEST_F(Reservations, LeaveTheNextJobTheOtherCores) {
  const auto first = reserve(2, {.map_by = topology::MapBy::core});
  EXPECT_THAT(bindings(first.bindings()), ElementsAre("0", "1"));
  EXPECT_THAT(bindings(reserve(2).bindings()), ElementsAre("2-3", "4-5"));
}

TEST_F(Reservations, HoldNothingForAJobThatDoesNotFit) {
  const auto first = reserve(2, {.cores_per_rank = 2});
  const auto second = reserve(3);
  EXPECT_THAT(bindings(second.bindings()), ElementsAre("", "", ""));
  EXPECT_THAT(bindings(reserve(1).bindings()), ElementsAre("2,5"));
}

TEST_F(Reservations, EndWithTheirOwner) {
  {
    const auto first = reserve(1);
    EXPECT_THAT(bindings(reserve(1).bindings()), ElementsAre(""));
  }
  EXPECT_THAT(bindings(reserve(1).bindings()), ElementsAre("0-5"));
}

}  // namespace
}  // namespace rondo::test

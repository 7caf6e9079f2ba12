// What a rank can count on while another stays away from Rondo. The other stays until the first is done, so a broken
// promise is a hang.

#include <semaphore.h>

#include "tests/comm/conformance.hpp"

namespace rondo::test {
namespace {

/// Lets one forked rank wait for another without calling Rondo.
class Gate {
 public:
  Gate() { sem_init(semaphore_.get(), 1, 0); }
  void open() const { sem_post(semaphore_.get()); }
  void await() const { sem_wait(semaphore_.get()); }

 private:
  comm::NodeMemory memory_;
  comm::Mapping<sem_t> semaphore_ = memory_.map<sem_t>(memory_.allocate(sizeof(sem_t)));
};

using Independence = Conformance;

TEST_P(Independence, RankAcceptsAConnectionWhileItComputes) {
  const Gate sent;
  run(2, [&](const Communicator& world) {
    if (world.rank() == 0) {
      world.send(std::vector{42}, 1);
      return sent.open();
    }
    sent.await();
    EXPECT_EQ(world.receive_vector<int>(0), std::vector{42});
  });
}

TEST_P(Independence, NeitherEndOfACompletedTransferNeedsTheOtherToCallAgain) {
  const std::array<Gate, 2> done;
  run(2, [&](const Communicator& world) {
    for (const std::size_t count : {1, 1'000, 4'000, 20'000, 1'000'000}) {
      if (world.rank() == 0) {
        world.send(pattern(count, 0), 1);
      } else {
        EXPECT_EQ(world.receive_vector<std::int64_t>(0), pattern(count, 0));
      }
      done[world.rank()].open();
      done[1 - world.rank()].await();
    }
  });
}

INSTANTIATE_TEST_SUITE_P(On, Independence, testing::ValuesIn(beds_of_processes()), bed_name);

}  // namespace
}  // namespace rondo::test

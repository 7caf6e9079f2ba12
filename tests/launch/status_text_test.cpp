#include <gmock/gmock.h>

#include "launch/status/job_status.hpp"

namespace rondo::launch {
namespace {

JobStatus running_job_of(int ranks) {
  JobStatus job;
  job.ranks.resize(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    job.ranks[rank].rank = rank;
    job.ranks[rank].activity = Activity::running;
  }
  return job;
}

TEST(StatusText, NamesTheRanksThatHaveWaitedLeastAndMost) {
  JobStatus job = running_job_of(3);
  EXPECT_THAT(describe(job), testing::Not(testing::HasSubstr("waiting")));
  job.ranks[0].seconds_waited = 41;
  job.ranks[1].seconds_waited = 1.2;
  job.ranks[2].seconds_waited = 30;
  EXPECT_THAT(describe(job), testing::HasSubstr("time spent waiting: from 1.2 s on rank 1 to 41 s on rank 0"));
}

TEST(StatusText, OfManyStatesShowsTheRankThatHoldsOthersUpAndCountsTheRest) {
  JobStatus job = running_job_of(100);
  for (RankState& rank : job.ranks) rank.step = rank.rank;
  job.ranks[99].holds_up_others = true;
  EXPECT_THAT(describe(job), AllOf(testing::HasSubstr("running in step 99"), testing::HasSubstr("and 76 more ranks")));
}

}  // namespace
}  // namespace rondo::launch

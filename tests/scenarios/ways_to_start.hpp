#pragma once

#include <set>

#include "tests/support/bed_test.hpp"

namespace rondo::test {

/// One way to start four ranks: two on h1, and one each on h2 and h3.
struct WayToStart {
  std::string name;
  std::string bed;
  /// Shell code that runs "$@" so.
  std::string code;
};

inline std::ostream& operator<<(std::ostream& stream, const WayToStart& way) { return stream << way.name; }

inline const std::vector<WayToStart> ways_through_rondo_run = {
    {"rsh", "nodes", R"sh(rondo run --host h1:2,h2,h3 "$@")sh"},
    {"ssh", "ssh", R"sh(rondo run --host h1:2,h2,h3 "$@")sh"},
    {"salloc", "slurm", R"sh(salloc --quiet -N3 -n4 rondo run "$@")sh"},
    {"sbatch", "slurm", R"sh(rm -f $BED/job.status
                             printf '#!/bin/sh\nrondo run "$@"; echo $? >$BED/job.status\n' >job
                             sbatch --quiet -N3 -n4 -o $BED/job.log job "$@" >/dev/null
                             await 1 . $BED/job.status; cat $BED/job.log; return $(<$BED/job.status))sh"},
    {"blaunch", "nodes", R"sh(LSB_JOBID=1 LSB_MCPU_HOSTS='h1 2 h2 1 h3 1' on h1 env -u RONDO_RSH rondo run "$@")sh"},
    {"pbs", "ssh", R"sh(printf 'h1\nh2\nh1\nh3\n' >nodes
                        PBS_ENVIRONMENT=PBS_BATCH PBS_JOBID=1 PBS_NODEFILE=$PWD/nodes rondo run "$@")sh"},
    {"tmrsh", "nodes", R"sh(printf 'h1\nh2\nh1\nh3\n' >nodes; unset RONDO_RSH; PATH=$PATH:$SOURCE/tests/beds/pbs
                            PBS_ENVIRONMENT=PBS_BATCH PBS_JOBID=1 PBS_NODEFILE=$PWD/nodes on h1 rondo run "$@")sh"},
};

inline const std::vector<WayToStart> ways_through_plain_srun = {
    {"pmi2", "slurm", R"sh(srun -N3 -n4 --mpi=pmi2 "$@")sh"},
    {"pmix", "slurm", R"sh(srun -N3 -n4 --mpi=pmix "$@")sh"},
};

inline std::vector<WayToStart> ways_named(const std::set<std::string>& names) {
  std::vector<WayToStart> ways = ways_through_rondo_run;
  std::erase_if(ways, [&](const WayToStart& way) { return !names.contains(way.name); });
  return ways;
}

/// A test that runs once for each way. Its scripts call `start WORD...`.
class EachWayTest : public BedTest, public testing::WithParamInterface<WayToStart> {
 public:
  static std::string name_of(const testing::TestParamInfo<WayToStart>& way) { return way.param.name; }

 protected:
  EachWayTest() : BedTest(GetParam().bed) {}

  Outcome run_on_three_hosts(std::string_view script) const {
    return run_in_bed(3, fmt::format("start() {{\n{}\n}}\n{}", GetParam().code, script));
  }
};

}  // namespace rondo::test

#pragma once

#include "tests/support/bed_test.hpp"

namespace rondo::test {

/// A test whose scripts call the real launchers of Open MPI and MPICH in a bed, as `open_mpi` and `hydra`.
class MpiLauncherTest : public BedTest {
 protected:
  void SetUp() override {
    if (run("command -v mpirun.openmpi && command -v mpiexec.hydra").status != 0)
      GTEST_SKIP() << "needs Open MPI and MPICH";
    BedTest::SetUp();
  }

  Outcome run_with_launchers(int hosts, std::string_view script) const {
    // The hosts share one /tmp, where Open MPI's daemons would take each other's folders.
    write("login", R"sh(#!/bin/sh
      host=$1; shift; mkdir -p tmp/$host; TMPDIR=$PWD/tmp/$host exec on $host sh -c "$*")sh");
    return run_in_bed(hosts, fmt::format(R"sh(
      chmod +x login; login=$PWD/login
      open_mpi() {{
        timeout 60 mpirun.openmpi --allow-run-as-root --oversubscribe --mca plm_rsh_agent $login \
          --mca plm_rsh_no_tree_spawn 1 --mca odls_base_sigkill_timeout 0 --mca rtc ^hwloc "$@" </dev/null
      }}
      hydra() {{ timeout 60 mpiexec.hydra -launcher rsh -launcher-exec $login "$@" </dev/null; }}
      {})sh",
                                         script));
  }
};

}  // namespace rondo::test

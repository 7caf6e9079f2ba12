#pragma once

#include "tests/support/bed_test.hpp"

namespace rondo::test {

/// A test on Soft-RoCE. A boot takes several seconds, so one script often runs several jobs.
class VerbsBed : public BedTest {
 protected:
  VerbsBed() : BedTest("rxe") {}

  /// The script's errors go with its output. It can call `counter NAME` and `queue_pairs` to read the device, and
  /// preload $faulty, which is faulty_verbs.cpp.
  Outcome run_on_rxe(std::string_view script) const {
    return run_in_bed(2,
                      fmt::format(R"sh(
      exec 2>&1
      counter() {{ cat /sys/class/infiniband/rxe0/ports/1/hw_counters/$1; }}
      # A listing takes time, and may show both a queue pair and its successor. Those in two listings lived together.
      queue_pairs() {{ for listing in 1 2; do rdma resource show qp | grep 'type RC' | grep -o ' lqpn [0-9]*'; done |
        sort | uniq -d | wc -l; }}
      # Dozens of emulated ranks are slow to start, and can keep even the kernel from answering for seconds.
      crowded_job() {{ rondo run --transport verbs --host-timeout 120 --connect-timeout 300 "$@" 2>&1 | grep -v 'not initialised'; }}
      faulty=$(dirname "$(command -v transfer_probe)")/libfaulty_verbs.so
      {})sh",
                                  script),
                      "BED_SECONDS=1100");
  }
};

}  // namespace rondo::test

#pragma once

#include <gtest/gtest.h>

#include <rondo/runtime.hpp>

namespace rondo::test {

inline Runtime* current_runtime = nullptr;

inline const Communicator& world() { return current_runtime->world(); }

/// Runs every test case on every rank. Rank 0 prints as usual and the others print only failures. A failed case ends
/// the job, since the other ranks may be waiting for a rank that has left it.
inline void run_parallel_tests(Runtime& runtime, int argc, char** argv) {
  class StopOnFailure : public testing::EmptyTestEventListener {
    void OnTestPartResult(const testing::TestPartResult& result) override {
      if (result.failed() && world().rank() != 0) std::cout << result << std::flush;
    }
    void OnTestEnd(const testing::TestInfo& test) override {
      if (test.result()->Failed()) current_runtime->abort(1, std::string(test.name()) + " failed");
    }
  };

  current_runtime = &runtime;
  testing::InitGoogleTest(&argc, argv);
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (world().rank() != 0) delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new StopOnFailure);
  if (RUN_ALL_TESTS() != 0) throw Error("the tests failed");
}

}  // namespace rondo::test

#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <chrono>
#include <thread>

#include "tests/support/shell.hpp"

namespace rondo::test {

using testing::AllOf;
using testing::ContainsRegex;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::MatchesRegex;
using testing::Not;
using testing::StartsWith;
using testing::UnorderedElementsAre;

/// A test that starts jobs from a shell, and fails if they leave a process behind.
class JobTest : public testing::Test, public Shell {
 protected:
  /// Far above what ending a job takes on a busy machine, and far below the minute for which test programs hang.
  static constexpr std::chrono::seconds promptly{15};

  /// Scripts can call `await COUNT PATTERN FILE`, which waits until that many lines match, and $cpus is a shell command
  /// that prints its rank and the CPUs that it may run on.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): no test should reach the plain one.
  Outcome run(std::string_view script) const {
    const auto start = std::chrono::steady_clock::now();
    Outcome outcome = Shell::run(fmt::format(R"sh(
      await() {{ local end=$((SECONDS + 60)); until (( $(grep -sc "$2" "$3") + 0 >= $1 || SECONDS > end )); do sleep 0.01; done; }}
      cpus='echo $RONDO_RANK $(sed -n "s/^Cpus_allowed_list://p" /proc/self/status)'
      {})sh",
                                             script));
    elapsed = std::chrono::steady_clock::now() - start;
    return outcome;
  }

  /// Runs a script as root of its own mount and network namespaces, where no other job's reservations can be seen.
  Outcome run_isolated(std::string_view script) const {
    write("../isolated", script);
    return run("export -f await; export cpus; unshare --map-root-user --mount --net bash ../isolated");
  }
  bool can_isolate() const { return run_isolated("mount -t tmpfs none /dev/shm").status == 0; }

  void TearDown() override {
    const auto deadline = std::chrono::steady_clock::now() + promptly;
    while (!survivors().empty() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    EXPECT_THAT(survivors(), IsEmpty());
  }

  /// The processes that work in this test's folder.
  std::vector<std::string> survivors() const {
    std::vector<std::string> found;
    for (const auto& process : std::filesystem::directory_iterator("/proc")) {
      std::error_code gone;
      if (std::filesystem::equivalent(process.path() / "cwd", folder(), gone)) found.push_back(process.path());
    }
    return found;
  }

  /// Of the last script.
  mutable std::chrono::steady_clock::duration elapsed{};
};

inline int count_of(std::string_view part, std::string_view text) {
  int count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; at += part.size()) ++count;
  return count;
}

}  // namespace rondo::test

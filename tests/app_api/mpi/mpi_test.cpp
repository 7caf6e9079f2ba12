// MPI programs, built and run as their owners would.

#include "tests/launch/job_test.hpp"

namespace rondo::test {
namespace {

class Mpi : public JobTest {
 protected:
  void SetUp() override { ASSERT_EQ(run("cp -r \"$SOURCE\"/tests/app_api/mpi/{tour,*.c} .").status, 0); }

  Outcome run_mishap(std::string_view what, int ranks = 2) const {
    return run(fmt::format("rondo-mpicc mishaps.c -o mishaps && rondo run -n {} ./mishaps {}", ranks, what));
  }

  /// Of the line that is marked with this comment.
  std::string place_of(std::string_view mark) const {
    return "mishaps.c:" +
           run(fmt::format(R"sh(grep -n '/\* {} \*/' mishaps.c | cut -d: -f1 | tr -d '\n')sh", mark)).out;
  }
};

TEST_F(Mpi, TourPrintsWhatItPrintsUnderOpenMpi) {
  if (run("command -v mpicc.openmpi").status != 0) GTEST_SKIP() << "needs Open MPI";
  const Outcome outcome = run(R"sh(
    set -e
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    mpicc.openmpi tour/*.c -o theirs
    rondo-mpicc -Wall -Wextra -Wpedantic -Werror -O1 tour/*.c -o ours
    for ranks in 1 4 7; do
      mpirun.openmpi --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n $ranks ./theirs > expected
      for transport in shm tcp; do rondo run -n $ranks --transport $transport ./ours | diff expected -; done
    done
    wc -l < expected; tail -1 expected)sh");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), ElementsAre(MatchesRegex("[0-9]{4}"), "finalised 0 then 1"));
}

TEST_F(Mpi, DeadlockIsReportedWithTheProgramsLines) {
  EXPECT_THAT(run_mishap("wait").err,
              AllOf(HasSubstr("deadlock"), HasSubstr("receive from rank 0 with tag 5"), HasSubstr(place_of("wait"))));
}

TEST_F(Mpi, MismatchShowsBothSides) {
  EXPECT_THAT(run_mishap("mismatch").err, AllOf(HasSubstr("mismatch"), HasSubstr("allreduce"), HasSubstr("barrier")));
}

TEST_F(Mpi, CrashAndAbortGiveTheirLinesAndStatuses) {
  for (const auto& [what, status] : {std::pair{"crash", 139}, {"abort", 7}}) {
    const Outcome job = run_mishap(what);
    // A sanitizer takes the signal itself.
    if (job.err.find("Sanitizer") != std::string::npos) continue;
    EXPECT_EQ(job.status, status) << job;
    EXPECT_THAT(job.err, AllOf(HasSubstr("rank 1 "), HasSubstr(place_of(what))));
  }
}

TEST_F(Mpi, WrongCallsEndTheJobWithTheirNamesAndLines) {
  for (const auto& [what, pattern] : {std::pair{"rank", "MPI_Send at .*: the destination is rank 9"},
                                      {"early", "MPI_Barrier at .*: MPI_Init has not been called"},
                                      {"absent", "MPI_File_open at .* is not supported: .* no MPI-IO"}}) {
    const Outcome job = run_mishap(what);
    EXPECT_EQ(job.status, 1) << job;
    EXPECT_THAT(job.err, AllOf(ContainsRegex(pattern), HasSubstr(place_of(what))));
  }
}

TEST_F(Mpi, WrongAndAbsentCallsReturnTheirErrorsIfAsked) {
  const Outcome job = run("rondo-mpicc -Wall -Wextra -Werror errors.c -o errors && rondo run -n 3 ./errors");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_EQ(job.out, "checked\n");
}

TEST_F(Mpi, EveryCallRefusesANullPointerThatItNeeds) {
  const Outcome job = run("rondo run -n 1 null_pointers");
  EXPECT_THAT(lines_of(job.out), ElementsAre(MatchesRegex("tried 2[0-9][0-9]"))) << job;
}

TEST_F(Mpi, TwoProgramsReduceWithTheirOwnCopiesOfAFunction) {
  const Outcome job = run(R"sh(
    rondo-mpicc -O0 mishaps.c -o program0 && rondo-mpicc -O2 mishaps.c -o program1 &&
      rondo run -n 2 sh -c 'exec ./program$RONDO_RANK function')sh");
  EXPECT_EQ(job.out, "1\n") << job;
}

TEST_F(Mpi, RankThatLeavesWithoutFinalisingIsNamed) {
  EXPECT_THAT(run_mishap("leave").err, ContainsRegex("rank 1 .* without finalising"));
}

TEST_F(Mpi, ParentsSpawnTalkAndMerge) {
  const Outcome job = run_mishap("spawn", 3);
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_EQ(job.out, "0 42 40 41 42\n");
}

TEST_F(Mpi, ChildrenStartInTheFolderThatTheInfoNames) {
  const Outcome job = run_mishap("folder");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_EQ(job.out, "tour.h\n");
}

TEST_F(Mpi, WaitanyKeepsTheOrderOfMessages) { EXPECT_EQ(run_mishap("either", 1).out, "0\n1\n"); }

TEST_F(Mpi, DuplicateWhoseAttributesCannotBeCopiedIsNull) {
  EXPECT_EQ(run_mishap("duplicate", 1).out, "no duplicate\n");
}

TEST_F(Mpi, UniverseIsTheHostsSlotsOrElseTheRanks) {
  const Outcome outcome = run(R"sh(
    rondo-mpicc mishaps.c -o mishaps
    for ranks in 2 7; do rondo run --host localhost:5 -n $ranks ./mishaps universe; done)sh");
  EXPECT_EQ(outcome.out, "5\n7\n") << outcome;
}

TEST_F(Mpi, RondoProgramLendsItsCommunicator) {
  write("lend.inp", "time.dt = 1\ntime.steps = 0\ngrid.cells = 8 8 8\ngrid.hi = 1 1 1\n");
  const Outcome job = run("rondo run -n 5 lender lend.inp");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(job.out, HasSubstr("sums 6 4\n"));
}

TEST_F(Mpi, ProgramAndItsSharedLibraryAreOneRank) {
  const Outcome job = run(R"sh(
    rondo-mpicc -shared -fPIC tour/datatypes.c -o libpart.so && rm tour/datatypes.c &&
      rondo-mpicc tour/*.c -L. -lpart -Wl,-rpath,"$PWD" -o whole && rondo run -n 2 ./whole)sh");
  EXPECT_EQ(job.status, 0) << job;
  EXPECT_THAT(job.out, HasSubstr("1: from the bottom -2 1\n"));
}

TEST_F(Mpi, CMakeFindsItForCAndCxx) {
  write("main.cpp", "#include <mpi.h>\nint main() { return MPI_Init(nullptr, nullptr) + MPI_Finalize(); }\n");
  write("CMakeLists.txt", R"cmake(
    cmake_minimum_required(VERSION 3.22)
    project(Theirs C CXX)
    find_package(MPI 3 REQUIRED)
    add_executable(in_c mishaps.c)
    target_link_libraries(in_c MPI::MPI_C)
    add_executable(in_cxx main.cpp)
    target_link_libraries(in_cxx MPI::MPI_CXX))cmake");
  const Outcome outcome = run(R"sh(
    export LDFLAGS=$(rondo-mpicc -show | grep -o -e '-fsanitize=[^ ]*')  # FindMPI passes no such flag on
    cmake -B built -G Ninja -DMPI_C_COMPILER=rondo-mpicc -DMPI_CXX_COMPILER=rondo-mpicxx >&2 && ninja -C built >&2 &&
      rondo-mpiexec -n 2 built/in_cxx && rondo-mpiexec -n 3 built/in_c spawn)sh");
  EXPECT_EQ(outcome.out, "0 42 40 41 42\n") << outcome;
}

TEST_F(Mpi, ItsLauncherTakesNoFileForADeck) {
  write("theirs.ini", "[comm]\nhalo = 2\n");
  EXPECT_EQ(run("rondo-mpiexec -n 1 echo theirs.ini -n").out, "theirs.ini -n\n");
  EXPECT_THAT(run("rondo-mpiexec --version").out, StartsWith("rondo "));
}

TEST_F(Mpi, AppnumTellsTheProgramsOfOneWorldApart) {
  write("part.c", R"(
    #include <mpi.h>
    #include <stdio.h>
    int main(int argc, char** argv) {
      int rank, size, found, *part;
      MPI_Init(&argc, &argv);
      MPI_Comm_rank(MPI_COMM_WORLD, &rank);
      MPI_Comm_size(MPI_COMM_WORLD, &size);
      MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &part, &found);
      printf("%d/%d %s %d\n", rank, size, argv[1], *part);
      return MPI_Finalize();
    })");
  ASSERT_EQ(run("rondo-mpicc part.c -o part").status, 0);
  for (const std::string launcher :
       {"rondo-mpiexec", "mpirun.openmpi --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo",
        "mpiexec.hydra -hosts 127.0.0.1 -localhost 127.0.0.1"}) {
    if (run("command -v " + launcher.substr(0, launcher.find(' '))).status != 0) GTEST_SKIP() << "needs " << launcher;
    const Outcome job = run(launcher + " -n 1 ./part a : -n 2 ./part b");
    EXPECT_THAT(lines_of(job.out), UnorderedElementsAre("0/3 a 0", "1/3 b 1", "2/3 b 1")) << launcher << job;
  }
}

TEST_F(Mpi, AutoconfsLinkTestFindsOnlyWhatIsThere) {
  const Outcome outcome = run(R"sh(
    for name in MPI_Init MPI_Session_init; do
      echo "char $name(); int main() { return $name(); }" | rondo-mpicc -x c - -o conftest; echo $?
    done)sh");
  EXPECT_EQ(outcome.out, "0\n1\n");
  EXPECT_THAT(outcome.err, HasSubstr("MPI_Session_init"));
}

}  // namespace
}  // namespace rondo::test

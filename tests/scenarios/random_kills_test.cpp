#include "tests/support/bed_test.hpp"

namespace rondo::test {
namespace {

class RandomKills : public BedTest {
 protected:
  /// Kills one process each of a hundred jobs, in turn with each set of options, and gives a line for each that ends
  /// wrongly. The bed has its own process ids, so pgrep sees only this test's.
  std::string faults(std::string_view options) const {
    const Outcome outcome = run_in_bed(2, fmt::format("options=({})", options) + R"sh(
      mount -t tmpfs none /dev/shm
      export TMPDIR=$PWD
      for round in $(seq 100); do
        rondo run -n 4 ${options[round % ${#options[@]}]} probe communicate 2> ../err &
        launcher=$!
        until pgrep -x probe > /dev/null; do :; done
        sleep $(printf '0.%03d' $((RANDOM % round * 2)))
        rank=$(pgrep -x probe | shuf -n 1)
        number=$(tr '\0' '\n' < /proc/$rank/environ | sed -n 's/^RONDO_RANK=//p')
        host=$(nsenter --target $rank --uts hostname)
        case $((RANDOM % 6)) in
          0) victim=$launcher status=137 report= ;;
          1) victim=$(ps -o ppid= $rank) status=1 report="rondo: the agent on $host died" ;;
          *) victim=$rank status=137 report="rondo: rank $number on $host (pid $rank) died of SIGKILL" ;;
        esac

        kill -KILL $victim
        timeout 5 sh -c "while pgrep -r D,R,S,T -x 'probe|rondo' > /dev/null; do sleep 0.01; done" ||
          echo "round $round: processes were left after 5 s"
        wait $launcher 2> /dev/null
        [ $? = $status ] && { [ -z "$report" ] || grep -qF "$report" ../err; } ||
          echo "round $round: not '$report' but '$(< ../err)'"
      done
      find . /dev/shm -mindepth 1)sh");
    return outcome.status == 0 ? outcome.out : testing::PrintToString(outcome);
  }
};

TEST_F(RandomKills, OnOneNodeEndTheJobAndNameTheCulprit) { EXPECT_EQ(faults("'' '--transport tcp'"), ""); }

TEST_F(RandomKills, OnTwoNodesEndTheJobAndNameTheCulprit) {
  EXPECT_EQ(faults("'--host h1:2,h2:2 --preconnect '{ring,lazy}"), "");
}

}  // namespace
}  // namespace rondo::test

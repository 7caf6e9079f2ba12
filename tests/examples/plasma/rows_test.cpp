// A row of the history gets its moments from the push of the next step.

#include "tests/examples/plasma/deck_test.hpp"

namespace rondo::test {
namespace {

class Rows : public DeckTest {
 protected:
  static std::string loop(std::string_view deck, std::string_view event) {
    return fmt::format("plasma_loop {} event={} time.steps=6 output.history_every=1", deck, event);
  }

  const std::string plasma = "thermal_plasma.inp grid.cells=12,8,8 species.electrons.drift=1e8,0,0 ";
};

TEST_F(Rows, HaveTheBitsOfASweepOfTheirOwn) {
  for (const std::string& deck : {plasma, plasma + "fields.solver=electrostatic 'fields.external_e=1e25*t,0,1e15*x'",
                                  plasma + "fields.external_b=0,0,1e4", std::string("solid_plate.inp")}) {
    for (const int ranks : {1, 3}) EXPECT_EQ(run(ranks, loop(deck, "none")), run(ranks, loop(deck, "sweep"))) << deck;
  }
}

TEST_F(Rows, DoNotShowWhatAProgramChangesAfterRecordingThem) {
  const std::string deck = plasma + "fields.solver=electrostatic";
  const Column charge = run(2, loop(deck, "double_weights")).at("electrons.charge");
  expect_within(1e-12, charge.at(4), charge.at(0));
  expect_within(1e-12, charge.at(5), 2 * charge.at(0));
}

TEST_F(Rows, AreWholeWhenAProgramLeavesItsLoop) {
  Columns whole = run(2, loop(plasma, "none"));
  for (auto& [name, column] : whole) column.resize(5);
  EXPECT_EQ(run(2, loop(plasma, "leave")), whole);
}

TEST_F(Rows, ThatAFailedRunHasWrittenAreRight) {
  for (const int ranks : {1, 2}) {
    Columns whole = run(ranks, loop(plasma, "none"));
    for (auto& [name, column] : whole) column.resize(ranks == 1 ? 3 : 2);
    EXPECT_THROW(run(ranks, loop(plasma, "fail")), std::runtime_error);
    EXPECT_EQ(columns_of(shell.read("out/history.csv")), whole);
  }
}

}  // namespace
}  // namespace rondo::test

#include "launch/deck/deck.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include <rondo/error.hpp>

#include "launch/deck/expression.hpp"
#include "launch/deck/syntax.hpp"
#include "tests/support/shell.hpp"

namespace rondo::deck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

template <class Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

Strings read_deck(std::string_view text, const Strings& overrides = {}) {
  const Deck deck("a.inp", text, overrides);
  Strings entries;
  for (const Entry& entry : deck.entries()) entries.push_back(entry.key + "=" + entry.value);
  return entries;
}

std::string deck_refusal(std::string_view text, const Strings& overrides = {}) {
  return refusal_of([&] { read_deck(text, overrides); });
}

Entry entry_with(const std::string& value) { return {"k", value, "a.inp:1"}; }
double number_of(const std::string& value) { return Deck("a.inp", "").number(entry_with(value)); }
std::int64_t integer_of(const std::string& value) { return Deck("a.inp", "").integer(entry_with(value)); }

Strings items_of(const std::string& value) {
  Strings items;
  for (const Entry& item : entry_with(value).items()) items.push_back(item.value);
  return items;
}

TEST(DeckSyntax, EveryWayToSaveOrTypeItReadsTheSame) {
  for (const std::string_view text : {
           "app = pic\n[species.beam]\ninject.face = z_lo\n",
           "app = pic\nspecies.beam.inject.face = z_lo",
           "\uFEFFapp = pic\r\n[species.beam]\r\ninject.face = z_lo\r\n\r\n",
           "app = pic\r[species.beam]\rinject.face = z_lo\r",
           "\tAPP\t=\tpic \n \n [ Species . BEAM ] # Größe\nInject.Face=z_lo#it's \xE9\n",
           "app = \"pic\" # \"quoted\"\n[species]\nbeam.inject.face = 'z_lo'\n",
           "app\u00A0=\u00A0\u201Cpic\u201D\n[empty]\n[species.beam.inject]\nface = z_lo\n",
       }) {
    EXPECT_THAT(read_deck(text), ElementsAre("app=pic", "species.beam.inject.face=z_lo")) << text;
  }
}

TEST(DeckSyntax, TextKeepsItsCaseHashesAndApostrophes) {
  EXPECT_THAT(read_deck("a = \"Run #2\" # why\nb = Bob's # it's\n", {"c=No #3"}),
              ElementsAre("a=Run #2", "b=Bob's", "c=No #3"));
}

TEST(DeckSyntax, WrittenLinesReadBack) {
  for (const std::string value : {"1 + 2", "a #1", " padded ", "say \"#\"", "\"a\" \"b\"", "'kept'"}) {
    EXPECT_THAT(read_deck(to_line(entry_with(value))), ElementsAre("k=" + value));
  }
}

TEST(DeckSyntax, FaultsNameTheirPlaceAndCause) {
  EXPECT_THAT(deck_refusal("\r\n\r\nsteps 10"), HasSubstr("a.inp:3: expected key = value"));
  EXPECT_THAT(deck_refusal("[time\n"), HasSubstr("a.inp:1: expected [section]"));
  EXPECT_THAT(deck_refusal("[species beam]"), HasSubstr("'species beam' is not a name"));
  EXPECT_THAT(deck_refusal("[species.=cmd]"), HasSubstr("is not a name"));
  EXPECT_THAT(deck_refusal("[time]\ndt = # later"), HasSubstr("a.inp:2: time.dt has no value"));
  EXPECT_THAT(deck_refusal("; dt = 1"), HasSubstr("a comment starts with #"));
  EXPECT_THAT(deck_refusal("a = \x1B[31m1"), HasSubstr("control character 0x1b"));
  EXPECT_THAT(deck_refusal(std::string_view("\xFF\xFEk\0=\0", 6)), HasSubstr("UTF-16"));
  EXPECT_THAT(deck_refusal("time.dt = 1\n[TIME]\nDT = 2"),
              AllOf(HasSubstr("a.inp:3: time.dt"), HasSubstr("repeated"), HasSubstr("a.inp:1")));
}

TEST(DeckSyntax, RefusesWhatIsPastTheLimits) {
  EXPECT_THAT(deck_refusal(read_text("/dev/zero")), HasSubstr("1048576 bytes at most"));
  EXPECT_THAT(deck_refusal(std::string(max_key_bytes + 1, 'k') + "=1"), HasSubstr("100 bytes at most"));
  EXPECT_THAT(deck_refusal("k=" + std::string(max_value_bytes + 1, '1')), HasSubstr("longer than 4096"));

  std::string chain = "[constants]\n";
  for (std::size_t i = 1; i < max_entries; ++i) chain += fmt::format("a{} = a{} + 1\n", i, i + 1);
  chain += fmt::format("a{} = 1\n", max_entries);
  EXPECT_EQ(Deck("a.inp", chain).constants().at("a1"), max_entries);
  EXPECT_THAT(deck_refusal(chain + "more = 1"), HasSubstr("2000 keys at most"));
}

TEST(DeckFile, SaysWhyItCannotBeRead) {
  const test::Shell shell;
  EXPECT_THAT(refusal_of([&] { read_text(shell.folder() / "none.inp"); }), HasSubstr("none.inp: No such file"));
  EXPECT_THAT(refusal_of([&] { read_text(shell.folder()); }), HasSubstr("Is a directory"));
}

TEST(DeckOverrides, ApplyBeforeAnythingIsEvaluated) {
  const Deck deck("a.inp", "[constants]\nbz = 1/0\ntwice = 2 * bz", Strings{"CONSTANTS.BZ=b0", "constants.b0 = 3"});
  EXPECT_EQ(deck.constants().at("twice"), 6);
  EXPECT_EQ(deck.find("constants.bz")->place, "command line");
}

TEST(DeckOverrides, SlipsAreRefused) {
  EXPECT_THAT(deck_refusal("constants.bz = 1", {"constants.bzz=2"}), HasSubstr("the nearest is constants.bz"));
  EXPECT_THAT(deck_refusal("", {"a=1", "A=2"}), HasSubstr("repeated"));
  EXPECT_THAT(deck_refusal("", {"grid.cells=8", "8"}), HasSubstr("command line: expected key=value, not '8'"));
  EXPECT_THAT(deck_refusal("", {"a=1\nb=2"}), HasSubstr("control character 0x0a"));
}

TEST(DeckConstants, KeepTheirCase) {
  EXPECT_EQ(Deck("a.inp", "[Constants]\nT = 2\nn = 3\nN = n * T").constants().at("N"), 6);
  EXPECT_THAT(deck_refusal("[constants]\nBz = 1\nb = bz"), HasSubstr("nearest is Bz (letter case matters"));
}

TEST(DeckConstants, CannotBeRedefinedOrCircular) {
  for (const std::string name : {"pi", "c", "k_B", "x", "t"}) {
    EXPECT_THAT(deck_refusal("constants." + name + " = 1"), HasSubstr(name + " is built in"));
  }
  EXPECT_THAT(deck_refusal("[constants]\na = b\nb = 2 * a"), HasSubstr("a -> b -> a"));
  EXPECT_THAT(deck_refusal("constants.2nd = 1"), HasSubstr("does not start with a digit"));
}

TEST(DeckConstants, MayBeProfiles) {
  const Deck deck("a.inp", "[constants]\narea = pi * r^2\nr = x + 1\nhalf = 0.5");
  EXPECT_EQ(Expression(entry_with("half * area / pi"), deck.constants(), deck.profile_constants())({3}), 8);
  EXPECT_THAT(refusal_of([&] { deck.number(entry_with("2 * area")); }),
              HasSubstr("cannot depend on x, y, z or t, as the constant area = pi * r^2 does (a.inp:2)"));

  std::string doubling = "[constants]\na0 = x\n";
  for (int i = 1; i < 100; ++i) doubling += fmt::format("a{0} = a{1} * a{1}\n", i, i - 1);
  EXPECT_THAT(deck_refusal(doubling), HasSubstr("a10 = a9 * a9: with its constants written out, it has over 4096"));
}

TEST(DeckConstants, WinOverOperatorsFunctionsAndExtraVariables) {
  const Deck deck("a.inp", "[constants]\nand = 2\nor = 3\nif = 5\nmod = 7\npow = 11\nux = 13\nall = and*or*if*mod*pow");
  EXPECT_EQ(deck.constants().at("all"), 2310);
  EXPECT_EQ(deck.number(entry_with("(and and or) + mod(mod, if)")), 3);
  EXPECT_EQ(Expression(entry_with("ux + uy + t"), deck.constants(), {}, Strings{"ux", "uy"})({0, 0, 0, 100, 1, 2}),
            115);
}

TEST(DeckConstants, BuiltInOnesAgreeWithEachOther) {
  EXPECT_EQ(number_of("pi"), std::numbers::pi);
  EXPECT_NEAR(number_of("epsilon0 * mu0 * c^2"), 1, 1e-11);
  EXPECT_NEAR(number_of("m_e * c^2 / q_e"), 510998.95069, 1e-4);
  EXPECT_NEAR(number_of("m_p / m_e"), 1836.152673426, 1e-7);
  EXPECT_NEAR(number_of("m_p / m_u"), 1.0072764665789, 1e-10);
  EXPECT_NEAR(number_of("q_e / k_B"), 11604.51812, 1e-5);
}

TEST(DeckNumbers, MeanWhatAPhysicistMeans) {
  const std::vector<std::pair<std::string, double>> cases{
      {"1.0d-3", 1e-3},   {"1D+2", 100},     {"1.E2", 100},           {".5", 0.5},        {"+010", 10},
      {"-2^2", -4},       {"2^-1", 0.5},     {"2^3^2", 512},          {"2**3", 8},        {"4/8", 0.5},
      {"1 - -1", 2},      {"sqrt (4)", 2},   {"max(1,5)", 5},         {"log(exp(2))", 2}, {"0.5 && 1", 1},
      {"1e\u22122", .01}, {"2 \u00D7 3", 6}, {"1<2 && 2<3 ? 7:8", 7}, {"floor(2.7)", 2},  {"(1<2) == (2<3)", 1},
      {"2*-3", -6},       {"0.1", 0.1}};
  for (const auto& [text, value] : cases) EXPECT_EQ(number_of(text), value) << text;
}

TEST(DeckNumbers, TakeLogicAndFunctionsOfSeveralArguments) {
  const std::vector<std::pair<std::string, double>> cases{
      {"pow(2, -2)", 0.25}, {"if(1 < 2, 3, 1/0)", 3}, {"if(0, 3, 4)", 4},
      {"mod(7.5, 2)", 1.5}, {"mod(-1, 3)", 2},        {"mod(1, -3)", -2},
      {"hypot(3, -4)", 5},  {"hypot(3, 4, 12)", 13},  {"!0", 1},
      {"!0.5", 0},          {"!(2 < 1) * 3", 3},      {"2 * !0 + 1", 3},
      {"!1 || 1", 1},       {"1 != !1", 1},           {"0.5 and (2 > 1)", 1},
      {"1 or 1 and 0", 1},  {"1 < 2 and 3 < 2", 0}};
  for (const auto& [text, value] : cases) EXPECT_EQ(number_of(text), value) << text;
}

TEST(DeckNumbers, HaveTheBesselFunctionsOfTheTables) {
  // Abramowitz and Stegun, tables 9.1, 9.5, 9.8 and 9.11.
  const std::vector<std::pair<std::string, double>> cases{
      {"bessel_j(0, 2.4048255577)", 0}, {"bessel_j(1, 1)", 0.4400505857},   {"bessel_j(-1, 1)", -0.4400505857},
      {"bessel_y(0, 1)", 0.0882569642}, {"bessel_i(1, -1)", -0.5651591040}, {"bessel_k(0, 1)", 0.4210244382},
      {"bessel_k(-2, 1)", 1.6248388986}};
  for (const auto& [text, value] : cases) EXPECT_NEAR(number_of(text), value, 1e-10) << text;

  // The Wronskian ties the series for I to the integral for K.
  Expression wronskian(entry_with("x * (bessel_i(y, x) * bessel_k(y + 1, x) + bessel_i(y + 1, x) * bessel_k(y, x))"),
                       {});
  for (const double order : {0, 1, 7, 40}) {
    for (double x = 1e-4; x < 700; x *= 1.7) EXPECT_NEAR(wronskian({x, order}), 1, 1e-13) << order << ", " << x;
  }
}

TEST(DeckNumbers, FaultsNameTheirCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"0,5", "decimal comma"},
      {"2*(0,5)", "decimal comma"},
      {"1,000", "thousands separator"},
      {"max(1,000, 2)", "1,000 may be two arguments"},
      {"10 000", "no operator joins '10' and '000'"},
      {"5 mm", "leave units out"},
      {"2pi", "multiply with *"},
      {"pi (2)", "pi is not a function"},
      {"0 < 2 < 1", "do not chain"},
      {"x = 1", "compare with =="},
      {"1 ; s", "a comment starts with #"},
      {"2*\u03C0", "'\u03C0' cannot stand"},
      {"1/0", "infinite"},
      {"sqrt(-1)", "not a number"},
      {"1e999", "not a valid expression"},
      {"1.2.3", "not a valid expression"},
      {"2 *", "not a valid expression"},
      {"1)", "not a valid expression"},
      {"(1", "bracket is not closed"},
      {"_pi", "unknown name _pi; the nearest is pi"},
      {"sqr(2)", "unknown function sqr; the nearest is sqrt"},
      {"-e", "the elementary charge is q_e"},
      {"1 ! s", "a comment starts with #"},
      {"!1 < 2", "! before a comparison needs brackets"},
      {"not (1 < 2)", "write ! for not"},
      {"7 % 2", "mod(a, b)"},
      {"bessel_j(2.4, 0)", "takes its order first"},
      {"hypot(1)", "two arguments or more"},
      {"gamma(2)", "unknown function gamma; docs/decks.md lists"},
      {"2 * x", "cannot depend on x"}};
  for (const auto& fault : cases) {
    EXPECT_THAT(refusal_of([&] { number_of(fault.first); }),
                AllOf(HasSubstr("a.inp:1: k = " + fault.first), HasSubstr(fault.second)));
  }
}

TEST(DeckNumbers, WholeOnesAllowOnlyRoundOff) {
  EXPECT_EQ(integer_of("0.3 / 0.1"), 3);
  EXPECT_EQ(integer_of("-1e12"), -1'000'000'000'000);
  EXPECT_THAT(refusal_of([] { integer_of("65 / 2"); }), HasSubstr("whole number, not 32.5"));
  EXPECT_THAT(refusal_of([] { integer_of("1e30"); }), HasSubstr("2^53"));
}

TEST(DeckExpression, TakesPositionAndTime) {
  Expression expression(entry_with("x + 10*y + 100*z + scale*t"), {{"scale", 1000}});
  EXPECT_EQ(expression({1, 2, 3, 4}), 4321);
  EXPECT_EQ(expression({4, 3, 2, 1}), 1234);
}

TEST(DeckLists, SplitAtCommasIfThereAreAnyAndOtherwiseAtBlanks) {
  EXPECT_THAT(items_of("-1  -2\t0"), ElementsAre("-1", "-2", "0"));
  EXPECT_THAT(items_of("2 * pi, 1,1 - a"), ElementsAre("2 * pi", "1", "1 - a"));
  EXPECT_THAT(items_of("max(1, 2) (3 + 4) 5"), ElementsAre("max(1, 2)", "(3 + 4)", "5"));
  EXPECT_THAT(items_of("\"2 * pi\" 'a,b' c"), ElementsAre("2 * pi", "a,b", "c"));
  EXPECT_THAT(items_of("[1,2,3]"), ElementsAre("1", "2", "3"));
  EXPECT_THAT(items_of("(1, (2), 3)"), ElementsAre("1", "(2)", "3"));
  EXPECT_THAT(items_of("(1) 2 (3)"), ElementsAre("(1)", "2", "(3)"));
}

TEST(DeckLists, AmbiguousOnesAreRefused) {
  for (const std::string list : {"0,02 0,02 0,16", "-0,5 -0,5 -1", "0 0 0,04", "0,5 -0,5 -a"}) {
    EXPECT_THAT(refusal_of([&] { items_of(list); }), HasSubstr("decimal comma")) << list;
  }
  EXPECT_THAT(refusal_of([] { items_of("1,,3"); }), HasSubstr("item 2 of the list is empty"));
}

TEST(DeckLists, WithALeadingZeroInAnItemAreRefusedWithBothReadings) {
  for (const std::string list : {"2,500,000", "2 500 000", "(2, 500, 000)", "2\u202F500\u202F000"}) {
    EXPECT_THAT(refusal_of([&] { items_of(Deck("a.inp", "a = " + list).entries()[0].value); }),
                HasSubstr("the list (2, 500, 000) or the one number 2500000"))
        << list;
  }
  for (const std::string list : {"-1,000,000.5", "1,000,0", "0,05,1", "0,1,050", "2*1,000e3,0"}) {
    EXPECT_THAT(refusal_of([&] { items_of(list); }), HasSubstr("thousands separator")) << list;
  }
  for (const std::string list : {"128,128,128", "0,0,1", "0.012,1,0.03", "1,0e3,1e-05", "08 08 08", "a,007,b"}) {
    EXPECT_EQ(items_of(list).size(), 3) << list;
  }
}

TEST(DeckWords, IgnoreCase) {
  const Strings walls{"periodic", "conductor"};
  EXPECT_EQ(entry_with("Conductor").keyword(walls), 1);
  EXPECT_THAT(refusal_of([&] { entry_with("conducting").keyword(walls); }), HasSubstr("the nearest is conductor"));
  EXPECT_TRUE(entry_with("YES").boolean());
  EXPECT_FALSE(entry_with("Off").boolean());
  EXPECT_THAT(refusal_of([] { entry_with("2").boolean(); }), HasSubstr("true or false"));
}

TEST(DeckWords, NearestSeesSlipsAndWrongSections) {
  const Strings keys{"app", "grid.cells", "grid.hi", "time.dt", "time.steps"};
  EXPECT_EQ(nearest("grid.cels", keys), "grid.cells");
  EXPECT_EQ(nearest("time.td", keys), "time.dt");
  EXPECT_EQ(nearest("grid.steps", keys), "time.steps");
  EXPECT_EQ(nearest("grid.app", keys), "app");
  for (const std::string far : {"grid.size", "time.ms0", "colour", "a"}) EXPECT_EQ(nearest(far, keys), "") << far;
}

}  // namespace
}  // namespace rondo::deck

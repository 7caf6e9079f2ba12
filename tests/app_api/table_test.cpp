// Tables of particles, as people and programs write them.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <sstream>

#include <rondo/constants.hpp>
#include <rondo/sources.hpp>

#include "tests/support/shell.hpp"

namespace rondo::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Table : public testing::Test {
 protected:
  std::vector<Particle> read(std::string_view text) const {
    shell.write("t.csv", text);
    return read_particle_table(shell.folder() / "t.csv", Geometry(grid));
  }

  std::string refusal_of(std::string_view text) const {
    try {
      read(text);
    } catch (const InputError& error) {
      return error.what();
    }
    return "it was read";
  }

  Shell shell;
  GridSpec grid{.cells = {4, 4, 4},
                .lo = {-9, -9, -9},
                .hi = {9, 9, 0.009},
                .boundary = {Boundary::conductor, Boundary::conductor, Boundary::conductor}};
};

TEST_F(Table, GivesTheSameParticlesInEveryForm) {
  for (const std::string_view text : {
           "x,y,z,ux,uy,uz,weight\n0.001,0,0.009,3,0,4,1500\n-0.001,0,0,0,0,0,0.5\n",
           "\uFEFF\"Weight\";\"X (m)\";Y "
           "[m];z;UX;uz;;\r\n1500;0,001;0;9E-03;+3;4;;\r\n;;;;;\r\n0,5;\u22120,001;0;0;0;0\r\n\r\n",
           "Run 12, first shot\n\n# x (m) y z [m] ux [m s^-1] uz w\n 1.0D-3  0  9e-3  3  4  1500\n# the halo\n-1e-3 0 "
           "0 0 0 .5",
           "\tid\tx\ty\tz\tu_x\tu_z\tweight\r0\t7\t0.001\t0\t0.009\t3\t4\t1,500\r1\t8\t-0.001\t0\t0\t0\t0\t0.5\r",
           "# x and y are in m\nx, y and z are from run 3\n# x y z weight\nx,y,z,ux,uz,weight\n# x, y, z, "
           "weight\n.001,0,.009,3,4,1500\n-.001,0,0,0,0,.5",
           "# x y z ux uz weight\n# x y z and weight are in SI units\n.001 0 .009 3 4 1500\n# x y z ux uz "
           "weight\n-.001 0 0 0 0 .5",
           "name,x,y,z,ux,uz,ex,weight,note\n5\" gun,.001,0,.009,3,4,nan,\"1,500.0\",\"a, "
           "\"\"b\"\"\nc\"\nit's,-.001,0,0,0,0,,.5",
           "x y z ux uz weight label\n--- --- --- --- --- --- ---\n.001 0 .009 3 4 1500 core of beam\n-.001 0 0 0 0 .5 "
           "halo",
           "x,y,z,ux,uy,uz,weight,vx,px,gamma,x_old\n.001,0,.009,3,0,4,1500,1,1,1,1\n-.001,0,0,0,0,0,.5,1,1,1,1",
           "x [mm],y/cm,z (\u00B5m),ux_km_per_s,uz in cm/s,w\n1,0,9000,0.003,400,1500\n-1,0,0,0,0,.5",
           "x / mm y / mm z / mm ux uz weight\n1 0 9 3 4 1500\n-1 0 0 0 0 .5",
           "x;y;z;ux;uz;w\n[mm];[mm];[mm];[m/s];[m/s];\n1;0;9;3;4;1.500\n-1;0;0;0;0;0,5",
           "# x y z ux uz w\n# mm mm mm m/s m/s 1\n1 0 9 3 4 1500\n-1 0 0 0 0 .5",
       }) {
    SCOPED_TRACE(text);
    const std::vector<Particle> particles = read(text);
    ASSERT_EQ(particles.size(), 2);
    const auto& [position, momentum, weight, id] = particles[0];
    EXPECT_THAT((std::array{position.x, position.y, position.z, momentum.x, momentum.y, momentum.z, weight}),
                testing::Pointwise(testing::DoubleEq(), std::array{0.001, 0.0, 0.009, 3.0, 0.0, 4.0, 1500.0}));
    EXPECT_DOUBLE_EQ(particles[1].position.x, -0.001);
    EXPECT_EQ(particles[1].weight, 0.5);
    EXPECT_NE(particles[1].id, id);
  }
}

TEST_F(Table, TakesMomentaInUnitsOfCOnlyIfItSaysSo) {
  for (const std::string_view heading : {"uz (c)", "uz/c", "UZ [mc]", "uz_over_c", "uz [1]", "uz (in units of c)"}) {
    EXPECT_EQ(read(fmt::format("x,y,z,{},w\n0,0,0,9.95,1", heading))[0].momentum.z, 9.95 * constants::c) << heading;
  }
  EXPECT_EQ(read("x,y,z,uz,weight\n0,0,0,9.95,1")[0].momentum.z, 9.95);
  EXPECT_EQ(read("x,y,z,w\n0,0,0,2")[0].weight, 2);
  EXPECT_THAT(refusal_of("# x,y,z,ux,uy,uz,w\n0,0,0,0,0,9.95,1e4"),
              AllOf(HasSubstr("t.csv:1:"), HasSubstr("openPMD-viewer"), HasSubstr("'ux (m/s)' or 'ux (c)'")));
}

TEST_F(Table, IsRefusedIfACommentNamesOtherUnitsInWords) {
  for (const std::string comment : {"# momenta in units of mc", "# all lengths in mm", "# units: m, MeV/c"}) {
    EXPECT_THAT(refusal_of(comment + "\nx,y,z,uz,weight\n0,0,0,2,1"), HasSubstr("as line 1 says")) << comment;
  }
  EXPECT_EQ(read("# all lengths in mm\nx (mm),y (mm),z (mm),uz,weight\n0,0,0,2,1").size(), 1);
  EXPECT_EQ(read("# a beam of 2 mm, lengths in m, written in C\nx,y,z,uz,weight\n0,0,0,2,1").size(), 1);
  EXPECT_THAT(refusal_of("x y z Bx By Bz G weight\n0 0 0 0 0 0.9 2.3 1"), HasSubstr("'G'"));
}

TEST_F(Table, LetsAnyOtherNumberSettleTheDecimalMark) {
  const auto weight_before = [&](std::string_view row) {
    return read(fmt::format("x\ty\tz\tweight\tt\n0\t0\t0\t12,000\t1\n{}", row))[0].weight;
  };
  EXPECT_EQ(weight_before("0,5\t0\t0\t1"), 12);
  EXPECT_EQ(weight_before("0,001\t0\t0\t1"), 12);
  EXPECT_EQ(weight_before("0\t0\t0\t1\t1,25"), 12);
  EXPECT_EQ(weight_before("0.001\t0\t0\t1"), 12'000);
  EXPECT_EQ(weight_before("0\t0\t0\t1,000,000"), 12'000);
  EXPECT_EQ(read("x y z weight\n0 0 0 12.000")[0].weight, 12);
  for (const std::string_view text : {"x\ty\tz\tweight\n1e-3\t0\t0\t12,000", "x y z weight\n1.500 0 0 12,000",
                                      "x,y,z,weight\n0,0,0,\"12,000\"", "x;y;z;weight\n0;0;0;12.000"}) {
    EXPECT_THAT(refusal_of(text), HasSubstr("12000 with a thousands separator and 12 with a decimal mark")) << text;
  }
}

TEST_F(Table, RefusesAnExtraColumnThatMayBeMeantForOneThatIsAbsent) {
  for (const std::string_view heading : {"px", "vx", "p_x", "Vx (m/s)", "x'", "xp", "u1", "uxx", "ix", "ux_MeV",
                                         "ux/foo", "beta_x", "momentum.x", "x velocity", "bgx", "gammaBetaX"}) {
    EXPECT_THAT(refusal_of(fmt::format("x,y,z,{},uy,uz,weight\n0,0,0,1,1,1,1", heading)),
                HasSubstr(fmt::format("'{}' is not one of the columns", heading)));
  }
  for (const std::string_view heading : {"gamma", "Energy", "E (MeV)", "u", "Velocity:0"}) {
    EXPECT_THAT(refusal_of(fmt::format("x,y,z,{},weight\n0,0,0,1,1", heading)), HasSubstr("there is no uz")) << heading;
  }
  for (const std::string_view heading :
       {"id", "uid", "index", "species", "charge", "mass", "t", "Ex", "comment", "category", "x_old", "max"}) {
    EXPECT_EQ(refusal_of(fmt::format("x,y,z,{},weight\n0,0,0,1,1", heading)), "it was read") << heading;
  }
  EXPECT_EQ(refusal_of("x,y,z,uz,energy,weight\n0,0,0,1,1,1"), "it was read");
  grid.cells.y = 1;
  EXPECT_THAT(refusal_of("x,pos_y,z,weight\n0,0,0,1"), HasSubstr("there is no y"));
}

TEST_F(Table, IsRefusedByLineIfItCouldBeMisread) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"1,2,3\n", "t.csv: no line is a header"},
           {"x,y,z,weight\n", "no particle"},
           {"x,y,z\n0,0,0\n", "t.csv:1: the header has no column 'weight'"},
           {"x (in),y,z,weight\n", "t.csv:1: 'x (in)' has the unknown unit 'in'"},
           {"x,y,z,uz [MeV/c],weight\n", "unknown unit 'MeV/c'"},
           {"x,y,z,weight (C)\n", "unknown unit 'C'"},
           {"x,y,z,uz,weight\nmm,mm,mm,keV/c,\n", "unknown unit 'keV/c'"},
           {"x (mm),y,z,weight\n", "'y (m)' or 'y (mm)'"},
           {"x,y,z,ux,uz/c,weight\n", "'ux (m/s)' or 'ux (c)'"},
           {"# x, y, z in mm\nx,y,z,weight\n0,0,0,1", "t.csv:2: 'x' has no unit"},
           {"x,y,z,x_mm,weight\n", "'x' comes twice"},
           {"x,y,z,weight\n0,0,0,1\n0,0,0\n", "t.csv:3: weight is ''"},
           {"x,y,z,weight\nnone,,,\n0,0,0,1\n", "t.csv:2: x is 'none'"},
           {"x y z ux weight id\n0 0 0 1 7\n", "t.csv:2: the row has 5 cells"},
           {"x y z weight note\n0 0 0 12 000 a\n", "t.csv:2: 'a' stands past"},
           {"x,y,z,weight\n0,0,0,1,5\n", "t.csv:2: '5' stands past the last column"},
           {"x,y,z,weight,note\n0,0,0,12,000,\n", "t.csv:2: the row has more cells"},
           {"x;y;z;w\n0,001;0;0;12.5\n", "t.csv:2: weight is '12.5', but the number '0,001' on line 2"},
           {"x,y,z,weight\n0,0,0,1\n#DIV/0!,0,0,1\n", "t.csv:3: x is '#DIV/0!'"},
           {"# x y z w\n0 0 0 1\n# z y x w\n0 0 0 1\n", "t.csv:3: this header differs"},
           {"id,x,y,z,weight\n1,0,0,0,1\nTotal,0,0,0,1\n", "t.csv:3: the row 'Total'"},
           {"x,y,z,weight,note\n0,0,0,1,\"a\n0,0,0,1,b\n", "t.csv:2: a quote is not closed"},
           {"x,y,z,weight\n0,nan,0,1\n", "t.csv:2: y is 'nan'"},
           {"x,y,z,weight\n0,0,0,-1\n", "t.csv:2: the weight -1 is negative"},
           {"x,y,z,weight\n0,0,3,1\n", "t.csv:2: z is 3, outside the walls"}}) {
    EXPECT_THAT(refusal_of(text), HasSubstr(message));
  }
}

TEST_F(Table, CountsItsLinesWhereverAReadEndsInThem) {
  // Each length of the title moves the ends of the reads by a byte.
  for (std::size_t title = 0; title < 9; ++title) {
    std::string text = std::string(title, '#') + "\r\nx,y,z,w\r\n";
    for (int row = 0; row < 10'000; ++row) text += "0,0,0,1\r\n";
    EXPECT_EQ(read(text).size(), 10'000);
    EXPECT_THAT(refusal_of(text + "0,0,0,a"), HasSubstr("t.csv:10003:"));
  }
}

}  // namespace
}  // namespace rondo::test

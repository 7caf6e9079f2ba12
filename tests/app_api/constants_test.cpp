#include <gmock/gmock.h>

#include <numbers>

#include <rondo/constants.hpp>

#include "launch/deck/deck.hpp"

namespace rondo::constants {
namespace {

TEST(Constants, OfProgramsAreThoseOfDecks) {
  const deck::Constants of_programs{
      {"pi", std::numbers::pi}, {"c", c},     {"q_e", q_e}, {"m_e", m_e}, {"m_p", m_p}, {"m_u", m_u},
      {"epsilon0", epsilon0},   {"mu0", mu0}, {"k_B", k_B}};
  EXPECT_EQ(deck::Deck("empty.inp", "").constants(), of_programs);
}

}  // namespace
}  // namespace rondo::constants

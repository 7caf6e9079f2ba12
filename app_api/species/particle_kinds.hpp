#pragma once

#include <array>
#include <string_view>

#include <rondo/constants.hpp>

namespace rondo::detail {

/// A particle that a deck can name, with its charge in C and its mass in kg.
struct ParticleKind {
  std::string_view name;
  double charge;
  double mass;
};

/// The masses are those of CODATA 2022.
inline constexpr std::array<ParticleKind, 11> particle_kinds{{
    {"electron", -constants::q_e, constants::m_e},
    {"positron", constants::q_e, constants::m_e},
    {"muon", -constants::q_e, 1.883531627e-28},
    {"antimuon", constants::q_e, 1.883531627e-28},
    {"proton", constants::q_e, constants::m_p},
    {"antiproton", -constants::q_e, constants::m_p},
    {"neutron", 0, 1.67492750056e-27},
    {"deuteron", constants::q_e, 3.3435837768e-27},
    {"triton", constants::q_e, 5.0073567512e-27},
    {"helion", 2 * constants::q_e, 5.0064127862e-27},
    {"alpha", 2 * constants::q_e, 6.6446573450e-27},
}};

}  // namespace rondo::detail

#pragma once

/// These are the constants that decks have, in SI units, from CODATA 2022.
namespace rondo::constants {

inline constexpr double c = 299792458;
inline constexpr double q_e = 1.602176634e-19;
inline constexpr double m_e = 9.1093837139e-31;
inline constexpr double m_p = 1.67262192595e-27;
inline constexpr double m_u = 1.66053906892e-27;
inline constexpr double epsilon0 = 8.8541878188e-12;
inline constexpr double mu0 = 1.25663706127e-6;
inline constexpr double k_B = 1.380649e-23;  // NOLINT(readability-identifier-naming): the symbol of physics

}  // namespace rondo::constants

#pragma once

/// In SI units, from CODATA 2022, as decks have them.
namespace rondo::constants {

inline constexpr double c = 299792458;
inline constexpr double q_e = 1.602176634e-19;
inline constexpr double m_e = 9.1093837139e-31;
inline constexpr double epsilon0 = 8.8541878188e-12;

}  // namespace rondo::constants

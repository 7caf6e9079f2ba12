#pragma once

#include <array>

namespace rondo {

/// The SI unit of a quantity, such as `units::volt / units::metre`.
struct Dimension {
  /// These are the powers of m, kg, s, A, K, mol and cd.
  std::array<double, 7> powers{};

  friend constexpr Dimension operator*(Dimension a, const Dimension& b) {
    for (std::size_t i = 0; i < a.powers.size(); ++i) a.powers[i] += b.powers[i];
    return a;
  }
  friend constexpr Dimension operator/(Dimension a, const Dimension& b) {
    for (std::size_t i = 0; i < a.powers.size(); ++i) a.powers[i] -= b.powers[i];
    return a;
  }
};

namespace units {

inline constexpr Dimension one{};
inline constexpr Dimension metre{{1}};
inline constexpr Dimension kilogram{{0, 1}};
inline constexpr Dimension second{{0, 0, 1}};
inline constexpr Dimension ampere{{0, 0, 0, 1}};
inline constexpr Dimension kelvin{{0, 0, 0, 0, 1}};

inline constexpr Dimension square_metre = metre * metre;
inline constexpr Dimension cubic_metre = square_metre * metre;
inline constexpr Dimension coulomb = ampere * second;
inline constexpr Dimension joule = kilogram * square_metre / (second * second);
inline constexpr Dimension volt = joule / coulomb;
inline constexpr Dimension tesla = volt * second / square_metre;

}  // namespace units
}  // namespace rondo

#pragma once

#include "app_api/redistribute/direction.hpp"

namespace rondo::detail {

/// The transform of one line of n cells. All but the first two are real, and take the parts of a complex line apart.
enum class LineKind {
  complex,
  /// From n real values to the n / 2 + 1 complex modes that determine the rest.
  real,
  /// Between conductors: n values and n modes, and the first of each is zero.
  sine,
  /// Between neumann ends: n + 1 values and modes.
  cosine,
  /// From a conductor to a neumann end: n + 1 values, of which the first is zero, and n modes.
  quarter_sine,
  /// From a neumann end to a conductor: n values and modes.
  quarter_cosine
};

constexpr int value_count(LineKind kind, int cells) {
  return cells + (kind == LineKind::cosine || kind == LineKind::quarter_sine ? 1 : 0);
}

constexpr int mode_count(LineKind kind, int cells) {
  return kind == LineKind::real ? cells / 2 + 1 : cells + (kind == LineKind::cosine ? 1 : 0);
}

}  // namespace rondo::detail

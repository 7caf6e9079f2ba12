#pragma once

#include <Kokkos_Macros.hpp>

namespace rondo {

/// A position, velocity or field value, for use on the host and in kernels.
struct Vec3 {
  double x = 0;
  double y = 0;
  double z = 0;

  KOKKOS_FUNCTION constexpr double& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  KOKKOS_FUNCTION constexpr double operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }

  KOKKOS_FUNCTION constexpr Vec3& operator+=(Vec3 v) { return *this = {x + v.x, y + v.y, z + v.z}; }
  KOKKOS_FUNCTION constexpr Vec3& operator-=(Vec3 v) { return *this = {x - v.x, y - v.y, z - v.z}; }
  KOKKOS_FUNCTION constexpr Vec3& operator*=(double s) { return *this = {x * s, y * s, z * s}; }
  KOKKOS_FUNCTION constexpr Vec3& operator/=(double s) { return *this = {x / s, y / s, z / s}; }

  friend bool operator==(const Vec3&, const Vec3&) = default;
};

KOKKOS_INLINE_FUNCTION constexpr Vec3 operator-(Vec3 v) { return {-v.x, -v.y, -v.z}; }
KOKKOS_INLINE_FUNCTION constexpr Vec3 operator+(Vec3 a, Vec3 b) { return a += b; }
KOKKOS_INLINE_FUNCTION constexpr Vec3 operator-(Vec3 a, Vec3 b) { return a -= b; }
KOKKOS_INLINE_FUNCTION constexpr Vec3 operator*(Vec3 v, double s) { return v *= s; }
KOKKOS_INLINE_FUNCTION constexpr Vec3 operator*(double s, Vec3 v) { return v *= s; }
KOKKOS_INLINE_FUNCTION constexpr Vec3 operator/(Vec3 v, double s) { return v /= s; }

KOKKOS_INLINE_FUNCTION constexpr double dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
KOKKOS_INLINE_FUNCTION constexpr Vec3 cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

}  // namespace rondo

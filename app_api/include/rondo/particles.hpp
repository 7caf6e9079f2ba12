#pragma once

#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <rondo/grid.hpp>
#include <rondo/kernel.hpp>

namespace rondo {

/// One macroparticle on the host, without its attributes.
struct Particle {
  Vec3 position{};
  /// Momentum per mass: gamma v, in m/s.
  Vec3 momentum{};
  /// The number of real particles that it stands for.
  double weight = 1;
  std::uint64_t id = 0;
};

/// What a kernel captures to reach a rank's particles by their place. It owns nothing, and lasts until particles are
/// added, migrated or sorted.
class ParticleView {
 public:
  /// The columns that every particle has, in the order of Particle's members. Attributes follow.
  static constexpr int fixed_columns = 8;

  ParticleView(double* data, std::int64_t pitch) : data_(data), pitch_(pitch) {}

  KOKKOS_FUNCTION Vec3 position(std::int64_t p) const { return vector(0, p); }
  KOKKOS_FUNCTION void set_position(std::int64_t p, Vec3 position) const { set_vector(0, p, position); }
  KOKKOS_FUNCTION Vec3 momentum(std::int64_t p) const { return vector(3, p); }
  KOKKOS_FUNCTION void set_momentum(std::int64_t p, Vec3 momentum) const { set_vector(3, p, momentum); }
  /// A particle whose weight is set to 0 disappears at the next migration.
  KOKKOS_FUNCTION double& weight(std::int64_t p) const { return column(6, p); }
  KOKKOS_FUNCTION std::uint64_t id(std::int64_t p) const {
    std::uint64_t bits = 0;
    memcpy(&bits, &column(7, p), sizeof bits);
    return bits;
  }
  /// `number` comes from `Particles::attribute`.
  KOKKOS_FUNCTION double& attribute(int number, std::int64_t p) const { return column(fixed_columns + number, p); }

  /// Any column, for code that moves particles whole.
  KOKKOS_FUNCTION double& column(int number, std::int64_t p) const { return data_[number * pitch_ + p]; }

 private:
  KOKKOS_FUNCTION Vec3 vector(int first, std::int64_t p) const {
    return {column(first, p), column(first + 1, p), column(first + 2, p)};
  }
  KOKKOS_FUNCTION void set_vector(int first, std::int64_t p, Vec3 value) const {
    for (int axis = 0; axis < 3; ++axis) column(first + axis, p) = value[axis];
  }

  double* data_;
  std::int64_t pitch_;
};

/// Particles on a grid, as one array for each coordinate and attribute. Positions are global.
/// After `migrate`, each rank holds those that lie in its own cells.
class Particles {
 public:
  /// Decides about a particle that has crossed a wall. It may put it back inside; one that it leaves outside is
  /// removed.
  using WallRule = std::function<void(Particle&)>;

  /// Each attribute is a further double per particle, which starts as zero and travels with it.
  Particles(Grid grid, std::string name, std::vector<std::string> attributes = {});
  Particles(Particles&&) noexcept = default;
  Particles& operator=(Particles&&) noexcept = default;

  const Grid& grid() const { return grid_; }
  const std::string& name() const { return name_; }
  /// The number by which a view reaches the attribute.
  int attribute(std::string_view attribute_name) const;

  /// On this rank.
  std::int64_t size() const { return size_; }
  ParticleView view() const { return {values_.data(), capacity_}; }
  std::vector<Particle> copy_to_host() const;

  /// Makes room for so many in all. Adding grows the arrays anyway, but then holds two copies for a moment.
  void reserve(std::int64_t capacity);
  /// Appends particles on this rank, wherever they lie.
  void add(std::span<const Particle> particles);

  /// Wraps positions around periodic axes, applies the rule to those beyond a wall, and sends each particle to the
  /// rank that owns its cell, however far that is. Collective.
  void migrate(const WallRule& rule = {});

  /// Orders the particles like the cells that hold them, so that kernels walk through fields in order.
  /// They must lie in this rank's cells.
  void sort_by_cell();

 private:
  int columns() const { return ParticleView::fixed_columns + static_cast<int>(attributes_.size()); }
  /// Records are particles with their first `width` columns side by side.
  void append_records(std::span<const double> records, int width);
  std::vector<double> extract_strays();

  Grid grid_;
  std::string name_;
  std::vector<std::string> attributes_;
  std::int64_t size_ = 0;
  std::int64_t capacity_ = 0;
  Storage<double> values_;
  /// Room for one place per particle, for migrating and sorting.
  Storage<std::int64_t> places_;
};

}  // namespace rondo

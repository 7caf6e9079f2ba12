#pragma once

#include <functional>
#include <string>
#include <vector>

#include <rondo/constants.hpp>
#include <rondo/particles.hpp>
#include <rondo/profile.hpp>

namespace rondo {

class ParticleExpression;

/// One macroparticle, as an expression sees it.
struct ParticleState {
  KOKKOS_FUNCTION double gamma() const { return sqrt(1 + dot(momentum, momentum) / (constants::c * constants::c)); }
  KOKKOS_FUNCTION Vec3 velocity() const { return momentum * (1 / gamma()); }
  /// Returns the kinetic energy of one real particle.
  KOKKOS_FUNCTION double energy_ev() const { return mass / constants::q_e * dot(momentum, momentum) / (gamma() + 1); }

  Vec3 position;
  /// This is gamma v, in m/s.
  Vec3 momentum;
  double weight;
  std::uint64_t id;
  double mass;
};

/// Some of a rank's particles, which a kernel may capture. It lasts as long as their `ParticleView` does.
class ParticleSelection {
 public:
  /// Selects all. If `momenta` has one for each particle, those take the place of the stored ones.
  ParticleSelection(ParticleView view, std::int64_t count, double mass, Storage<Vec3> momenta = {})
      : view_(view), size_(count), mass_(mass), momenta_(std::move(momenta)) {}
  ParticleSelection(const Particles& particles, double mass, Storage<Vec3> momenta = {})
      : ParticleSelection(particles.view(), particles.size(), mass, std::move(momenta)) {}

  /// Returns those for which the filter is above 0.
  ParticleSelection where(const ParticleExpression& filter, double time) const;

  KOKKOS_FUNCTION std::int64_t size() const { return size_; }
  /// Returns the place in the `ParticleView` of the i-th particle. The places rise with i.
  KOKKOS_FUNCTION std::int64_t place(std::int64_t i) const { return places_.size() > 0 ? places_(i) : i; }
  KOKKOS_FUNCTION ParticleState operator[](std::int64_t i) const {
    const std::int64_t p = place(i);
    return {view_.position(p), momenta_.size() > 0 ? momenta_(p) : view_.momentum(p), view_.weight(p), view_.id(p),
            mass_};
  }

 private:
  ParticleView view_;
  std::int64_t size_;
  double mass_;
  Storage<Vec3> momenta_;
  /// This is empty if the selection is the first `size_` particles.
  Storage<std::int64_t> places_;
};

/// Returns the `KeyRules::variables` of a key that holds a `ParticleExpression`: ux, uy, uz, vx, vy, vz, gamma,
/// energy_ev, weight and id.
std::vector<std::string> particle_variables();

/// A number for each particle, such as a filter or the axis of a histogram. It is evaluated in a kernel.
class ParticleExpression {
 public:
  /// The profile of a deck's key may use `particle_variables`.
  explicit ParticleExpression(Profile profile = 1) : profile_(std::move(profile)) {}

  /// Makes one from the kernel `value(const ParticleState&)`.
  template <class Value>
  static ParticleExpression of(const Value& value) {
    ParticleExpression expression;
    expression.kernel_ = std::bind_front(&ParticleExpression::set_values<Value>, value);
    return expression;
  }

  /// Whether it is known to be above 0 for every particle.
  bool selects_all() const { return !kernel_ && profile_.is_constant() && profile_({}) > 0; }
  // These tell whether the value may depend on a particle's momentum, and on its mass.
  bool needs_momenta() const;
  bool needs_mass() const;

  /// Returns a value for each of the selection. It may be infinite or NaN, unless the key has bounds.
  Storage<double> values(const ParticleSelection& particles, double time) const;

  /// This is public because CUDA allows no kernel lambda in a private member function.
  template <class Value>
  static void set_values(const Value& value, const ParticleSelection& particles, const Storage<double>& results) {
    Kokkos::parallel_for(
        "particle expression", Range(0, particles.size()),
        KOKKOS_LAMBDA(std::int64_t i) { results(i) = value(particles[i]); });
  }

 private:
  Profile profile_;
  std::function<void(const ParticleSelection&, const Storage<double>&)> kernel_;
};

}  // namespace rondo

#pragma once

#include <optional>

#include "app_api/sources/juettner_scale.hpp"
#include "app_api/sources/sampler.hpp"
#include "app_api/sources/source_motion.hpp"

namespace rondo::detail {

/// Draws the momenta of a `Loading` or a `Bunch`, which must outlive it. Any number of threads may use it at once.
template <class AnySource>
class InitialMomenta {
 public:
  InitialMomenta(const AnySource& source, const SpeciesSpec& species)
      : source_(source), mass_(species.mass), is_at_rest_(species.is_fixed) {
    if (!source.temperature_ev.is_constant() || source.temperature_ev.is_zero()) return;
    uniform_scale_.emplace(warmth_at(source, mass_, {}).theta, 2);
  }

  /// `number` is that of the candidate for the sampler, and `uniform` its three draws for the momentum.
  Vec3 draw(const Sampler& sampler, std::uint64_t number, Vec3 uniform, Vec3 position) const {
    if (is_at_rest_) return {};
    const Vec3 drift = drift_at(source_, position);
    const Warmth warmth = warmth_at(source_, mass_, position);
    if (!(warmth.theta > 0)) return normal_vector(uniform, drift, warmth.thermal_speed);
    const double scale = uniform_scale_ ? draw_scale(*uniform_scale_, sampler, number)
                                        : draw_scale(JuettnerScale(warmth.theta, 2), sampler, number);
    return normal_vector(uniform, scale * drift, std::sqrt(scale) * warmth.debye_speeds());
  }

 private:
  static double draw_scale(const JuettnerScale& scales, const Sampler& sampler, std::uint64_t number) {
    for (int attempt = 0;; ++attempt) {
      const Vec3 draws = sampler.trial(number, attempt);
      const double quantile = attempt == 0 ? sampler.next_quiet_value(number).value_or(draws.x) : draws.x;
      if (const std::optional<double> scale = scales.attempt(quantile, draws.y)) return *scale;
    }
  }

  const AnySource& source_;
  double mass_;
  bool is_at_rest_;
  std::optional<JuettnerScale> uniform_scale_;
};

}  // namespace rondo::detail

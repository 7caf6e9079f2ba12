#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <rondo/particles.hpp>
#include <rondo/result_table.hpp>

// All tables of particles have the same columns. One of absorbed particles also has the surface.

namespace rondo::detail {

/// Returns the kinetic energy of one real particle.
double energy_in_ev(const Particle& particle, double mass);

ResultTable particle_table(Job& job, const std::string& name, bool has_surface = false);
void add_particle_row(const ResultTable& table, double time, const Particle& particle, double mass,
                      std::string_view surface = {});

}  // namespace rondo::detail

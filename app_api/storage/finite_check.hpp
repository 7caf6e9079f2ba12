#pragma once

#include <string>
#include <string_view>

#include "app_api/particles/particle_store.hpp"

// A run that has gone unstable must not finish, or store its state as if it were a result. `consequence` says what the
// run leaves undone, as "no snapshot was written".

namespace rondo::storage {

[[noreturn]] void throw_not_finite(std::string_view name, std::string_view consequence);

/// Throws on every rank if a node of any rank holds NaN or infinity. Collective.
template <class Real>
void require_finite(const std::string& name, const Grid& grid, const detail::PatchOf<Real>& patch,
                    std::string_view consequence);

/// Does the same for particles, but an attribute may be infinite.
void require_finite(const detail::ParticleStore& store, std::string_view consequence);

}  // namespace rondo::storage

#pragma once

#include <rondo/maxwell.hpp>

namespace rondo::detail {

/// Light on the Yee grid is slower than c, so the electric and magnetic forces within a fast bunch do not cancel as
/// well as they should. This refuses a run in which what is left would change the size of a loaded bunch by over 5%,
/// before other forces take over. The solver must have started. Collective.
void require_resolved_bunch(std::span<const Species> species, const Maxwell& fields, const Parameters& parameters);

}  // namespace rondo::detail

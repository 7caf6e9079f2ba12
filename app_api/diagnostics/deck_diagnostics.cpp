#include "app_api/diagnostics/deck_diagnostics.hpp"

namespace rondo::detail {

KeyGroup diagnostic_keys() { return {"diagnostics", {}}; }

std::vector<std::unique_ptr<Measurement>> diagnostics_of(Job&, const Grid&, std::span<Species>, const FieldSolver&) {
  return {};
}

}  // namespace rondo::detail

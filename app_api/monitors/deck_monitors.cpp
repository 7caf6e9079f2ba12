#include "app_api/monitors/deck_monitors.hpp"

namespace rondo::detail {

KeyGroup monitor_keys() { return {"monitors", {}}; }

std::vector<std::unique_ptr<Measurement>> monitors_of(Job&, const Grid&, std::span<Species>, const FieldSolver&) {
  return {};
}

}  // namespace rondo::detail

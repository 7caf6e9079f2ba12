#include "app_api/grid/stale_halos.hpp"

#include <array>
#include <functional>
#include <vector>

#include "app_api/grid/grid_state.hpp"
#include "app_api/grid/halo_check.hpp"

namespace rondo::detail {

std::uint64_t share_stale_halos(GridState& grid, Caller caller, std::uint64_t value) {
  grid.has_shared_stale_halos = true;
  if (grid.ranks.size() == 1) return value;

  std::vector<HaloCheck*> checks;
  std::vector<std::uint8_t> is_stale;
  std::uint64_t names = 0;
  std::uint64_t any_is_stale = 0;
  for (const std::shared_ptr<DistributedData>& data : grid.all_data()) {
    HaloCheck* const check = data->halo_check();
    if (check == nullptr) continue;
    checks.push_back(check);
    any_is_stale |= is_stale.emplace_back(check->has_become_stale() ? 1 : 0);
    names = names * 31 + std::hash<std::string>()(check->name());
  }

  std::array largest{value, any_is_stale, names, ~names};
  grid.ranks.allreduce(largest, largest, Max{}, caller);
  // A rank may hold a field that others lack. The lists then do not line up, and a later call has to do the work.
  const bool have_same_fields = largest[2] == ~largest[3];
  if (largest[1] != 0 && have_same_fields) {
    grid.ranks.allreduce(is_stale, is_stale, Max{}, caller);
    for (std::size_t i = 0; i < checks.size(); ++i) {
      if (is_stale[i] != 0) checks[i]->note_stale_on_some_rank();
    }
  }
  return largest[0];
}

void StepEndHaloCheck::add(const Grid& grid) {
  std::erase_if(grids_, [](const auto& earlier) { return earlier.expired(); });
  grids_.push_back(GridState::weak_pointer_to(grid));
}

void StepEndHaloCheck::run() {
  for (const std::weak_ptr<GridState>& pointer : grids_) {
    const std::shared_ptr<GridState> grid = pointer.lock();
    if (!grid) continue;
    if (!grid->has_shared_stale_halos) share_stale_halos(*grid, Caller(Caller::current()).inside("the end of a step"));
    grid->has_shared_stale_halos = false;
  }
}

}  // namespace rondo::detail

#include "app_api/grid/stale_halos.hpp"

#include <array>
#include <functional>
#include <utility>

#include "app_api/grid/halo_check.hpp"

namespace rondo::detail {

void StaleHalos::add(std::weak_ptr<HaloCheck> check) {
  std::erase_if(checks_, [](const auto& earlier) { return earlier.expired(); });
  checks_.push_back(std::move(check));
}

std::uint64_t StaleHalos::agree(Caller caller, std::uint64_t value) {
  has_agreed_in_step_ = true;
  if (ranks_.size() == 1) return value;

  std::vector<std::shared_ptr<HaloCheck>> living;
  std::vector<std::uint8_t> changes;
  std::uint64_t names = 0;
  std::uint64_t any_change = 0;
  for (const std::weak_ptr<HaloCheck>& check : checks_) {
    if (check.expired()) continue;
    living.push_back(check.lock());
    any_change |= changes.emplace_back(static_cast<std::uint8_t>(living.back()->find_change()));
    names = names * 31 + std::hash<std::string>()(living.back()->name());
  }

  std::array largest{value, any_change, names, ~names};
  ranks_.allreduce(largest, largest, Max{}, caller);
  // A rank may hold a field that others lack. The lists then do not line up, and a later call has to do the work.
  const bool have_same_fields = largest[2] == ~largest[3];
  if (largest[1] != 0 && have_same_fields) {
    ranks_.allreduce(changes, changes, Max{}, caller);
    for (std::size_t i = 0; i < living.size(); ++i) living[i]->note_change_on_some_rank(ShellChange{changes[i]});
  }
  return largest[0];
}

void StepEndHaloCheck::run() {
  for (std::shared_ptr<StaleHalos>& grid : grids_) {
    const std::uint64_t is_dropped = grid.use_count() == 1 ? 1 : 0;
    if (!grid->has_agreed_in_step_ &&
        grid->agree(Caller(Caller::current()).inside("the end of a step"), is_dropped) != 0) {
      grid.reset();
    } else {
      grid->has_agreed_in_step_ = false;
    }
  }
  std::erase(grids_, nullptr);
}

}  // namespace rondo::detail

#include "app_api/plasma/row_moments.hpp"

#include <utility>

#include "app_api/grid/grid_state.hpp"

namespace rondo::detail {

RowMoments::RowMoments(const Species& species, const FieldSolver& fields)
    : waited_for_(&species), fields_(fields), reduction_(GridState::of(species.particles().grid()).reduction) {}

void RowMoments::push(Species& species, const Surroundings& around, double dt) {
  // A push that throws leaves particles of two times.
  abandon();
  own_ = species.measure_and_push(around, dt);
}

void RowMoments::sweep() {
  if (waited_for_ != nullptr) own_ = own_moments(*std::exchange(waited_for_, nullptr), fields_.surroundings());
}

void RowMoments::share() {
  sweep();
  if (own_ && !all_) all_ = reduction_->add(*own_, Sum{});
}

std::optional<CentralMoments> RowMoments::all() {
  share();
  return all_ ? std::optional(all_()) : std::nullopt;
}

}  // namespace rondo::detail

#pragma once

#include <functional>
#include <vector>

#include <rondo/field.hpp>

#include "app_api/redistribute/redistribution.hpp"

namespace rondo::detail {

/// A fill of the halos of several fields of one grid, with one message for each neighbour. Making it starts the fill.
/// Until `finish`, the fields must not be written, and their grid can fill or sum no other halo. Collective.
template <class Real>
class [[nodiscard]] HaloFill {
 public:
  explicit HaloFill(std::vector<const AnyField<Real>*> fields, Caller caller = Caller::current());

  /// Calls `work` on parts of `box` where a stencil needs nothing from other ranks, while the messages move. Returns
  /// the box that they make up. The stencil reaches so many nodes `below` and `above` along each resolved axis.
  Box overlap(const Box& box, int below, int above, const std::function<void(const Box&)>& work);
  void finish();

 private:
  std::vector<const AnyField<Real>*> fields_;
  PendingRedistribution<Real> pending_;
};

}  // namespace rondo::detail

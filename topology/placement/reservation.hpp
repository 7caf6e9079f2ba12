#pragma once

#include <string_view>
#include <vector>

#include "topology/base/descriptor.hpp"
#include "topology/placement/placement.hpp"

namespace rondo::topology {

/// Bindings to cores that no other job has reserved, held for as long as this object lives.
///
/// A core is reserved by binding an abstract Unix socket to a name made from its id. The kernel gives a name to one
/// socket at a time, whoever the user, and frees it however the process ends. Nothing listens on it.
class Reservation {
 public:
  /// Leaves the ranks unbound if too few cores are free. Jobs see each other if they use the same `registry`.
  Reservation(const Machine& machine, int ranks, const Policy& policy, std::string_view registry = "rondo");

  const std::vector<Binding>& bindings() const { return bindings_; }

 private:
  /// Reserves the bindings' own cores, or none and returns one that is taken.
  const Core* try_to_reserve(std::string_view registry);

  std::vector<Binding> bindings_;
  std::vector<Descriptor> claims_;
};

}  // namespace rondo::topology

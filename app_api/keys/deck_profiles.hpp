#pragma once

#include <memory>
#include <vector>

#include <rondo/key.hpp>

#include "launch/deck/deck.hpp"

namespace rondo::job {

/// Makes profiles from a deck's expressions, and keeps the errors that they cannot throw from inside a parallel loop.
class Profiles {
 public:
  /// The entry's value uses x, y, z or t.
  Profile make(const deck::Entry& entry, const deck::Constants& constants, const KeyRules& rules);

  /// Throws an `InputError` if any of them has met a value that its key does not allow.
  void refuse_faults() const;

 private:
  class Formula;
  std::vector<std::shared_ptr<Formula>> formulas_;
};

}  // namespace rondo::job

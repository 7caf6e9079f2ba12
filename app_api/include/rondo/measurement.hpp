#pragma once

#include <rondo/step.hpp>
#include <rondo/stored.hpp>

namespace rondo {

/// Something that a plasma measures as it runs. A `Plasma` makes those that the deck asks for. All calls are
/// collective.
class Measurement {
 public:
  virtual ~Measurement() = default;

  /// Runs once the fields of step 0 are known, and once each later step is complete.
  virtual void observe(const Step& /*step*/) {}
  /// Runs for each step that has a row in the history.
  virtual void record() {}

  virtual void store_in(Checkpoint& /*checkpoint*/) {}
  virtual void store_in(Snapshot& /*snapshot*/) const {}
};

}  // namespace rondo

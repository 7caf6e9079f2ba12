#pragma once

#include <string_view>

namespace rondo {

/// The openPMD file of one step. Fields, particles and species go in through their own `store_in`, which is collective
/// and leaves out what the deck does not select.
///
///     job.steps(u, [&](Snapshot& snapshot) {
///       if (!snapshot.wants("flux")) return;
///       gradient(u, flux, -conductivity);
///       flux.store_in(snapshot);
///     })
class Snapshot {
 public:
  class Writer;
  explicit Snapshot(Writer& writer) : writer_(writer) {}

  /// Whether a field of this name would be written, and so is worth computing. All ranks agree.
  bool wants(std::string_view field_name);

 private:
  friend Writer;

  Writer& writer_;
};

}  // namespace rondo

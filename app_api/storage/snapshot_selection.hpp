#pragma once

#include <optional>
#include <set>
#include <string>

#include <rondo/box.hpp>
#include <rondo/key.hpp>

namespace rondo::storage {

/// Returns the `output` keys that concern snapshots.
KeyGroup snapshot_keys();

/// The names that one key selects from those that a program offers. Case does not count.
class NameFilter {
 public:
  NameFilter(const Parameters& parameters, const Key<std::string>& key);

  /// Whether the deck selects the name. It also notes that the program offers it.
  bool selects(std::string_view name);
  /// Whether the deck lists this name itself, and not as one of `all`.
  bool lists(std::string_view name) const;
  const std::set<std::string>& offered() const { return offered_; }
  /// Refuses the key if it names something that has not been offered.
  void require_all_offered(const Parameters& parameters) const;

 private:
  AnyKey key_;
  /// There is no set if the deck selects all.
  std::optional<std::set<std::string>> wanted_;
  std::set<std::string> offered_;
};

/// When the deck wants snapshots, and what it wants in them.
struct SnapshotSelection {
  explicit SnapshotSelection(const Parameters& parameters);

  /// Refuses what the deck asks for and the program has not offered.
  void require_all_offered(const Parameters& parameters) const;

  /// A snapshot is due once in so many steps, or never if it is 0.
  std::int64_t every;
  NameFilter fields;
  NameFilter species;
  Index3 field_stride;
  double particle_fraction;
  Profile particle_filter;
};

}  // namespace rondo::storage

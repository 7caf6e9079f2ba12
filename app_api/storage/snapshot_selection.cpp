#include "app_api/storage/snapshot_selection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "launch/deck/deck.hpp"
#include "launch/deck/text.hpp"

namespace rondo::storage {
namespace {

struct SnapshotKeys {
  Key<std::int64_t> every{
      "output.snapshot_every", "the steps between snapshots; 0 is never", {.fallback = "0", .at_least = 0}};
  Key<std::string> fields{
      "output.fields", "the fields in a snapshot: a list of names, all or none", {.fallback = "all"}};
  Key<std::string> species{
      "output.species", "the species in a snapshot: a list of names, all or none", {.fallback = "all"}};
  Key<std::array<int, 3>> field_stride{
      "output.field_stride", "a snapshot has every n-th node along x, y and z", {.fallback = "1 1 1", .at_least = 1}};
  Key<double> particle_fraction{"output.particle_fraction",
                                "the share of the particles that a snapshot has, with their weights raised to match",
                                {.fallback = "1", .above = 0, .at_most = 1}};
  Key<Profile> particle_filter{
      "output.particle_filter", "a snapshot has the particles where this is above 0", {.fallback = "1"}};
};

const SnapshotKeys& snapshot_key_table() {
  static const SnapshotKeys keys;
  return keys;
}

}  // namespace

KeyGroup snapshot_keys() {
  const SnapshotKeys& keys = snapshot_key_table();
  return {"snapshots",
          {keys.every, keys.fields, keys.species, keys.field_stride, keys.particle_fraction, keys.particle_filter}};
}

NameFilter::NameFilter(const Parameters& parameters, const Key<std::string>& key) : key_(key) {
  const std::string list = deck::lower_case(parameters[key]);
  if (list == "all") return;
  wanted_.emplace();
  if (list == "none") return;
  for (const deck::Entry& item : deck::Entry{key.name, list, "the deck"}.items()) wanted_->insert(item.value);
}

bool NameFilter::selects(std::string_view name) {
  offered_.emplace(name);
  return !wanted_ || lists(name);
}

bool NameFilter::lists(std::string_view name) const { return wanted_ && wanted_->contains(deck::lower_case(name)); }

void NameFilter::require_all_offered(const Parameters& parameters) const {
  for (const std::string& name : wanted_.value_or(std::set<std::string>())) {
    if (std::ranges::any_of(offered_, [&](const std::string& offer) { return deck::lower_case(offer) == name; }))
      continue;
    parameters.refuse(key_, fmt::format("this simulation has no {}; it offers {}", name,
                                        offered_.empty() ? "none" : fmt::to_string(fmt::join(offered_, ", "))));
  }
}

SnapshotSelection::SnapshotSelection(const Parameters& parameters)
    : every(parameters[snapshot_key_table().every]),
      fields(parameters, snapshot_key_table().fields),
      species(parameters, snapshot_key_table().species),
      particle_fraction(parameters[snapshot_key_table().particle_fraction]),
      particle_filter(parameters[snapshot_key_table().particle_filter]) {
  const auto [x, y, z] = parameters[snapshot_key_table().field_stride];
  field_stride = {x, y, z};
}

void SnapshotSelection::require_all_offered(const Parameters& parameters) const {
  if (fields.offered().empty() && species.offered().empty()) {
    parameters.refuse(snapshot_key_table().every,
                      "this program passes nothing to job.steps() that a snapshot could show");
  }
  fields.require_all_offered(parameters);
  species.require_all_offered(parameters);
}

}  // namespace rondo::storage

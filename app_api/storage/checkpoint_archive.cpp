#include "app_api/storage/checkpoint_archive.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include <rondo/sum.hpp>

#include "app_api/grid/halo_check.hpp"
#include "app_api/redistribute/broadcast_text.hpp"
#include "app_api/storage/field_io.hpp"
#include "app_api/storage/finite_check.hpp"
#include "app_api/storage/particle_io.hpp"
#include "launch/deck/text.hpp"

namespace rondo {
namespace {

using storage::Extents;
using storage::Hdf5Object;

constexpr std::array groups{"fields", "particles", "values"};
constexpr const char* blocks_group = "particle_blocks";

std::vector<std::int64_t> as_list(Index3 index) { return {index.x, index.y, index.z}; }

/// The numbers of a node lie side by side, so they are the last axis.
Extents with_numbers(Index3 index, int last) {
  return {static_cast<std::uint64_t>(index.z), static_cast<std::uint64_t>(index.y), static_cast<std::uint64_t>(index.x),
          static_cast<std::uint64_t>(last)};
}

[[noreturn]] void refuse_mismatch(std::string_view name, std::string_view how) {
  throw InputError(fmt::format("cannot resume: the checkpoint has '{}' {}", name, how));
}

/// HDF5 reads a / as the end of a group's name.
std::string name_in_file(std::string name) {
  deck::replace_all(name, "/", "%2F");
  return name == "." ? "%2E" : name;
}

/// A stored field may reach further past the walls than the program's, or less far.
storage::StoredField stored_field(const Hdf5Object& dataset, const std::string& name, const Grid& grid, int width) {
  const Extents shape = dataset.shape();
  const std::vector<std::int64_t> first = dataset.attribute<std::int64_t>("first_node");
  const std::vector<std::int64_t> nodes = dataset.attribute<std::int64_t>("nodes");
  if (nodes != as_list(grid.geometry().nodes())) {
    refuse_mismatch(name, fmt::format("on {} nodes, and this run has {}", fmt::join(nodes, " x "),
                                      fmt::join(as_list(grid.geometry().nodes()), " x ")));
  }
  if (std::cmp_not_equal(shape.at(3), width)) refuse_mismatch(name, "as a field of another type");
  Box region;
  for (int axis = 0; axis < 3; ++axis) {
    region.lo[axis] = static_cast<int>(first.at(axis));
    region.hi[axis] = region.lo[axis] + static_cast<int>(shape[2 - axis]);
  }
  const bool has_doubles = dataset.element_bytes() == sizeof(double);
  // Formats 1 and 2 have no chunks.
  if (!dataset.has_attribute("chunk")) return {{region, region.hi - region.lo}, dataset.first_byte(), has_doubles};
  const std::vector<std::int64_t> chunk = dataset.attribute<std::int64_t>("chunk");
  const Index3 chunk_shape{static_cast<int>(chunk.at(0)), static_cast<int>(chunk.at(1)), static_cast<int>(chunk.at(2))};
  return {{region, chunk_shape}, dataset.attribute<std::int64_t>("first_byte").at(0), has_doubles};
}

/// Doubles that add up to exactly the sum. Unlike its digits, they do not depend on how it is held.
std::vector<double> terms_of(ExactSum sum) {
  std::vector<double> terms;
  for (double term = sum.value(); term != 0; term = sum.value()) {
    terms.push_back(term);
    if (!std::isfinite(term)) break;
    sum.add(-term);
  }
  return terms;
}

/// Keeps the count of the ids that the particles' grid has given out. A checkpoint of format 1 has none, but its ids
/// are below the count that the set-up leaves, or past the limit. Collective.
void keep_id_count(Checkpoint& checkpoint, const Particles& particles) {
  const std::string name = particles.name() + ".ids_of_grid";
  if (!checkpoint.holds(name)) return;
  std::uint64_t& used = detail::GridState::of(particles.grid()).ids_used;
  std::uint64_t kept = used;
  checkpoint.keep(name, kept);
  // The set-up of the resumed run may have made particles that the checkpoint does not replace.
  used = std::max(used, kept);
}

}  // namespace

Checkpoint::Archive::Archive(Communicator world, storage::FileWriter& writer)
    : mode_(Mode::save), world_(std::move(world)), file_(writer.root()), writer_(&writer) {
  for (const char* group : groups) file_.add_group(group);
  file_.add_group(blocks_group);
}

Checkpoint::Archive::Archive(Communicator world, const storage::FileReader& reader, Hdf5Object file)
    : mode_(Mode::restore), world_(std::move(world)), file_(std::move(file)), reader_(&reader) {}

Checkpoint::Archive::Archive(Communicator world, std::string consequence, std::set<std::string> unset)
    : mode_(Mode::require_finite),
      world_(std::move(world)),
      consequence_(std::move(consequence)),
      unset_(std::move(unset)) {}

void Checkpoint::Archive::require_all_particles_restored() const {
  for (const std::string& name : file_["particles"].names()) {
    if (names_.contains({"particles", name})) continue;
    throw InputError(
        fmt::format("cannot resume: the checkpoint has the particles '{}', which this run would drop", name));
  }
}

Hdf5Object Checkpoint::Archive::enter(const std::string& group, const std::string& name) {
  if (name.empty()) throw Error(fmt::format("one of the {} that go into a checkpoint has no name", group));
  if (!names_.emplace(group, name_in_file(name)).second) {
    throw Error(fmt::format("two of the {} that go into a checkpoint are named '{}'", group, name));
  }
  const Hdf5Object node = file_[group];
  if (mode_ == Mode::restore && node && !node.has(name_in_file(name))) {
    throw InputError(fmt::format("cannot resume: '{}' is not among the checkpoint's {}", name, group));
  }
  return node;
}

template <class Real>
void Checkpoint::Archive::keep_field(const std::string& name, const Grid& grid, const detail::PatchOf<Real>& patch) {
  const Hdf5Object group = enter("fields", name);
  storage::require_whole_world(grid, world_, name);

  if (mode_ == Mode::require_finite) {
    storage::require_finite(name, grid, patch, consequence_);
  } else if (mode_ == Mode::save) {
    const detail::GridState& state = detail::GridState::of(grid);
    const Box region = state.past_walls({{}, grid.geometry().nodes()});
    const std::vector<Box> parts = state.held_nodes();
    const auto chunks = storage::Chunks::for_parts(region, parts);
    const Hdf5Object dataset = group.add_placeholder<Real>(
        name_in_file(name), with_numbers(region.hi - region.lo, patch.width), with_numbers(chunks.shape, patch.width));
    const std::vector<off_t> offsets = writer_->offsets_of({&dataset, 1});
    dataset.set("first_node", as_list(region.lo));
    dataset.set("nodes", as_list(grid.geometry().nodes()));
    dataset.set("chunk", as_list(chunks.shape));
    dataset.set<std::int64_t>("first_byte", offsets[0]);
    storage::write_field(*writer_, grid, name, patch, parts, chunks, offsets);
  } else if (mode_ == Mode::restore) {
    const Hdf5Object dataset = group[name_in_file(name)];
    storage::StoredField stored = dataset ? stored_field(dataset, name, grid, patch.width) : storage::StoredField();
    world_.broadcast(stored);
    storage::read_field(*reader_, grid, name, patch, stored);
  }
}

template void Checkpoint::Archive::keep_field(const std::string&, const Grid&, const detail::PatchOf<float>&);
template void Checkpoint::Archive::keep_field(const std::string&, const Grid&, const detail::PatchOf<double>&);

void Checkpoint::Archive::keep_particles(detail::ParticleStore& store) {
  const Hdf5Object group = enter("particles", store.name);
  storage::require_whole_world(store.grid, world_, store.name);
  std::string attributes = fmt::format("{}", fmt::join(store.attributes, ", "));
  const std::string own_attributes = attributes;
  keep_text(store.name + ".attributes", attributes);
  if (attributes != own_attributes) refuse_mismatch(store.name, fmt::format("with the attributes ({})", attributes));

  const std::string name = name_in_file(store.name);
  if (mode_ == Mode::require_finite) {
    storage::require_finite(store, consequence_);
  } else if (mode_ == Mode::save) {
    storage::write_particles(*writer_, world_, store, group, file_[blocks_group], name);
  } else if (mode_ == Mode::restore) {
    bool has_blocks = file_.has(blocks_group);
    world_.broadcast(has_blocks);
    has_blocks ? storage::read_particles(*reader_, world_, store, group[name], file_[blocks_group][name])
               : storage::read_particles_on_root(world_, store, group[name]);
  }
}

void Checkpoint::Archive::keep_text(const std::string& name, std::string& text) {
  const Hdf5Object group = enter("values", name);
  if (mode_ == Mode::restore) {
    const std::vector<char> stored = group[name_in_file(name)].read<char>();
    text = job::broadcast_text(world_, {stored.begin(), stored.end()});
    return;
  }
  if (job::broadcast_text(world_, text) != text) {
    throw Error(
        fmt::format("'{}' cannot go into a checkpoint, since it differs between ranks; reduce it first, or "
                    "keep it as an ExactSum",
                    name));
  }
  group.add<char>(name_in_file(name), text);
}

bool Checkpoint::is_restoring() const { return archive_.mode_ == Archive::Mode::restore; }

bool Checkpoint::holds(std::string_view name) const {
  if (!is_restoring()) return true;
  bool found = std::ranges::any_of(
      groups, [&](const char* group) { return archive_.file_[group].has(name_in_file(std::string(name))); });
  archive_.world_.broadcast(found);
  return found;
}

void Checkpoint::keep(std::string_view name, std::string& text) { archive_.keep_text(std::string(name), text); }

void Checkpoint::note_nan(std::string_view name) {
  if (archive_.mode_ == Archive::Mode::dry_run) archive_.unset_.emplace(name);
  if (archive_.mode_ == Archive::Mode::require_finite && !archive_.unset_.contains(std::string(name))) {
    storage::throw_not_finite(name, archive_.consequence_);
  }
}

void Checkpoint::keep_bytes(std::string_view name, std::span<std::byte> bytes) {
  std::string text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  keep(name, text);
  if (text.size() != bytes.size()) refuse_mismatch(name, "as a value of another type");
  text.copy(reinterpret_cast<char*>(bytes.data()), bytes.size());
}

void Checkpoint::keep(std::string_view name, ExactSum& share) {
  std::vector<double> terms = terms_of(archive_.world_.allreduce(share));
  keep(name, terms);
  if (!is_restoring()) return;
  share = {};
  if (archive_.world_.rank() > 0) return;
  for (const double term : terms) share.add(term);
}

template <class Real>
void detail::AnyField<Real>::store_in(Checkpoint& checkpoint) {
  Checkpoint::Archive::of(checkpoint).keep_field(name(), grid(), patch());
  if (checkpoint.is_restoring()) halo_check().note_filled();
}

template void detail::AnyField<float>::store_in(Checkpoint&);
template void detail::AnyField<double>::store_in(Checkpoint&);

void Particles::store_in(Checkpoint& checkpoint) {
  Checkpoint::Archive::of(checkpoint).keep_particles(*store_);
  keep_id_count(checkpoint, *this);
  if (checkpoint.is_restoring()) sort_by_cell();
}

}  // namespace rondo

#pragma once

#include <span>
#include <string>

#include <rondo/grid.hpp>

#include "app_api/storage/chunks.hpp"
#include "app_api/storage/file_reader.hpp"
#include "app_api/storage/file_writer.hpp"

// These functions move fields between their ranks and a file. Only neighbours exchange nodes.

namespace rondo::storage {

/// Throws unless the grid has all the ranks of `world`, with the same one first.
void require_whole_world(const Grid& grid, const Communicator& world, std::string_view name);

/// Sets each node of the box in `to` from the node of `from` whose index is `stride` times its own. The numbers are
/// those from `first_number` on.
template <class Real>
void sample_nodes(const detail::PatchOf<Real>& from, const detail::PatchOf<Real>& to, const Box& box, Index3 stride,
                  int first_number = 0);

/// Writes a field of which each rank of the grid holds one of `parts`. There is either one dataset with the numbers of
/// a node side by side, or one for each number. Collective.
template <class Real>
void write_field(FileWriter& file, const Grid& grid, const std::string& name, const detail::PatchOf<Real>& field,
                 std::span<const Box> parts, const Chunks& chunks, std::span<const off_t> datasets);

/// A dataset with the numbers of a node side by side.
struct StoredField {
  Chunks chunks;
  off_t offset = 0;
  /// A program may have changed its field from float to double, or back.
  bool has_doubles = false;
};

/// Sets the nodes that the dataset has, and fills the halo. Collective.
template <class Real>
void read_field(const FileReader& file, const Grid& grid, const std::string& name, const detail::PatchOf<Real>& field,
                const StoredField& stored);

}  // namespace rondo::storage

#pragma once

#include <memory>
#include <string>
#include <vector>

#include <rondo/grid.hpp>

#include "app_api/redistribute/exchange.hpp"

namespace rondo::detail {

/// Data that are shared out as the cells of a grid are, and follow them when they move.
class DistributedData {
 public:
  virtual ~DistributedData() = default;

  /// The grid has its new boxes. `nodes` takes values from the former owners to where they are now stored. Collective.
  virtual void follow(Exchange& nodes) = 0;
  /// What it keeps for each stored node.
  virtual std::size_t bytes_per_node() const { return 0; }
};

/// What the copies of a Grid share.
class GridState {
 public:
  static GridState& of(const Grid& grid) { return *grid.state_; }

  GridState(const GridSpec& grid_spec, Communicator own_ranks, std::vector<Box> boxes);

  /// The resident follows the grid for as long as it lives.
  void admit(std::weak_ptr<DistributedData> resident);
  /// In the order of their admission.
  std::vector<std::shared_ptr<DistributedData>> residents() const;
  /// Throws an `InputError` if a further field would not fit beside those that this host's ranks have.
  void require_room_for_field(const std::string& name, std::size_t bytes_per_node) const;
  void move_to(std::vector<Box> boxes, int halo_depth);

  // Each rank's box, of three kinds.
  std::vector<Box> owned_nodes() const;
  /// With what is stored beyond a wall, which goes with the wall's nodes.
  std::vector<Box> held_nodes() const;
  std::vector<Box> stored_nodes() const;
  /// 0 along an axis with walls.
  Index3 period() const;
  /// A box of nodes, grown past the walls that it touches.
  Box past_walls(Box nodes) const;

  GridSpec spec;
  Geometry geometry;
  Communicator ranks;
  std::vector<Box> subdomains;
  Exchange to_halo;
  Exchange from_halo;
  std::int64_t moves = 0;
  /// The ids below this have been given to particles.
  std::uint64_t ids_used = 0;
  /// Zeros, which an accumulator may borrow for its threads.
  Storage<double> spare_sums;
  /// Each transform on the grid holds a copy, so that its count tells whether there is any.
  std::shared_ptr<const void> transform_token = std::make_shared<char>();

 private:
  std::vector<int> ranks_on_host_;
  std::vector<std::weak_ptr<DistributedData>> residents_;
};

}  // namespace rondo::detail

// Cartesian topologies. Ranks keep their order, and the last dimension varies fastest.

#include <fmt/ranges.h>

#include <algorithm>

#include "app_api/mpi/objects/call.hpp"

namespace rondo::mpi {
namespace {

using Dimensions = std::vector<Dimension>;

const Dimensions& dimensions_of(MPI_Comm comm) {
  if (!get(comm).dimensions) refuse(MPI_ERR_TOPOLOGY, "the communicator has no Cartesian topology");
  return *get(comm).dimensions;
}

std::vector<int> coordinates_of(MPI_Comm comm, int rank) {
  const Dimensions& dimensions = dimensions_of(comm);
  get(comm).locate(rank, "rank");
  std::vector<int> coordinates(dimensions.size());
  for (std::size_t axis = dimensions.size(); axis-- > 0; rank /= dimensions[axis].length) {
    coordinates[axis] = rank % dimensions[axis].length;
  }
  return coordinates;
}

/// Returns MPI_PROC_NULL past an edge that is not periodic.
int rank_at(const Dimensions& dimensions, const int* coordinates) {
  int rank = 0;
  for (const auto& [length, periodic] : dimensions) {
    const int coordinate = *coordinates++;
    if (!periodic && (coordinate < 0 || coordinate >= length)) return MPI_PROC_NULL;
    rank = rank * length + (coordinate % length + length) % length;
  }
  return rank;
}

/// Returns this process's rank in a new topology, or MPI_UNDEFINED if it is left over.
int rank_in_grid(const Communicator& ranks, std::span<const int> lengths) {
  MPI_Count size = 1;
  for (const int length : lengths) {
    size *= length;
    if (length < 1 || size > ranks.size())
      refuse(MPI_ERR_DIMS, "{} ranks cannot hold a grid of {}", ranks.size(), fmt::join(lengths, " x "));
  }
  return ranks.rank() < size ? ranks.rank() : MPI_UNDEFINED;
}

/// Cuts `product` into falling factors, of which the first is the smallest possible and at most `limit`.
bool factorise(int product, int limit, std::span<int> factors) {
  if (factors.empty()) return product == 1;
  for (int factor = 1; factor <= std::min(limit, product); ++factor) {
    factors.front() = factor;
    if (product % factor == 0 && factorise(product / factor, factor, factors.subspan(1))) return true;
  }
  return false;
}

void copy_coordinates(MPI_Comm comm, int rank, int room, int* coordinates) {
  const std::vector<int> all = coordinates_of(comm, rank);
  std::copy_n(all.begin(), std::min(checked_count(room), all.size()), coordinates);
}

int rank_along(MPI_Comm comm, int axis, int distance) {
  std::vector<int> coordinates = coordinates_of(comm, get(comm).all.rank());
  if (axis < 0 || axis >= std::ssize(coordinates))
    refuse(MPI_ERR_DIMS, "there is no dimension {} in a grid of {}", axis, coordinates.size());
  coordinates[axis] += distance;
  return rank_at(dimensions_of(comm), coordinates.data());
}

}  // namespace

std::vector<int> cartesian_neighbours(MPI_Comm comm) {
  std::vector<int> ranks(2 * dimensions_of(comm).size());
  for (int i = 0; i < std::ssize(ranks); ++i) ranks[i] = rank_along(comm, i / 2, i % 2 == 0 ? -1 : 1);
  return ranks;
}

extern "C" {

int MPI_Dims_create(int ranks, int count, int* lengths) {
  return call([&] {
    require_array(lengths, count, "dims");
    const std::span all(lengths, checked_count(count));
    int rest = ranks;
    for (const int length : all) {
      if (length != 0) rest = length > 0 && rest % length == 0 ? rest / length : 0;
    }
    std::vector<int> factors(std::ranges::count(all, 0));
    if (!factorise(rest, rest, factors))
      refuse(MPI_ERR_DIMS, "{} ranks do not fill a grid of {}", ranks, fmt::join(all, " x "));
    for (const int factor : factors) *std::ranges::find(all, 0) = factor;
  });
}

int MPI_Cart_create(MPI_Comm comm, int count, const int* lengths, const int* periodic, int, MPI_Comm* made) {
  return call(comm, [&](Caller caller) {
    require_array(lengths, count, "dims");
    require_array(periodic, count, "periods");
    require_pointer(made, "comm_cart");
    const int rank = rank_in_grid(get(comm).intra(), {lengths, checked_count(count)});
    *made = split(get(comm), rank == MPI_UNDEFINED ? MPI_UNDEFINED : 0, 0, caller);
    if (*made == MPI_COMM_NULL) return;
    Dimensions& dimensions = get(*made).dimensions.emplace();
    for (int axis = 0; axis < count; ++axis) dimensions.push_back({lengths[axis], periodic[axis] != 0});
  });
}

int MPI_Cart_map(MPI_Comm comm, int count, const int* lengths, const int*, int* rank) {
  return call(comm, [&] {
    require_array(lengths, count, "dims");
    require_pointer(rank, "newrank");
    *rank = rank_in_grid(get(comm).intra(), {lengths, checked_count(count)});
  });
}

int MPI_Cart_sub(MPI_Comm comm, const int* remains, MPI_Comm* made) {
  return call(comm, [&](Caller caller) {
    require_array(remains, std::ssize(dimensions_of(comm)), "remain_dims");
    require_pointer(made, "newcomm");
    const Dimensions& dimensions = dimensions_of(comm);
    std::vector<int> corner = coordinates_of(comm, get(comm).all.rank());
    Dimensions remaining;
    for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
      if (remains[axis] == 0) continue;
      remaining.push_back(dimensions[axis]);
      corner[axis] = 0;
    }
    *made = split(get(comm), rank_at(dimensions, corner.data()), 0, caller);
    get(*made).dimensions = std::move(remaining);
  });
}

int MPI_Topo_test(MPI_Comm comm, int* kind) {
  return call(comm, [&] {
    require_pointer(kind, "status");
    *kind = get(comm).dimensions ? MPI_CART : get(comm).graph ? MPI_DIST_GRAPH : MPI_UNDEFINED;
  });
}

int MPI_Cartdim_get(MPI_Comm comm, int* count) {
  return call(comm, [&] {
    require_pointer(count, "ndims");
    *count = dimensions_of(comm).size();
  });
}

int MPI_Cart_coords(MPI_Comm comm, int rank, int room, int* coordinates) {
  return call(comm, [&] {
    require_array(coordinates, std::min<MPI_Count>(room, std::ssize(dimensions_of(comm))), "coords");
    copy_coordinates(comm, rank, room, coordinates);
  });
}

int MPI_Cart_get(MPI_Comm comm, int room, int* lengths, int* periodic, int* coordinates) {
  return call(comm, [&] {
    require_array(lengths, std::min<MPI_Count>(room, std::ssize(dimensions_of(comm))), "dims");
    require_array(periodic, std::min<MPI_Count>(room, std::ssize(dimensions_of(comm))), "periods");
    require_array(coordinates, std::min<MPI_Count>(room, std::ssize(dimensions_of(comm))), "coords");
    copy_coordinates(comm, get(comm).all.rank(), room, coordinates);
    const Dimensions& dimensions = dimensions_of(comm);
    for (int axis = 0; axis < std::min<int>(room, dimensions.size()); ++axis) {
      lengths[axis] = dimensions[axis].length;
      periodic[axis] = dimensions[axis].periodic;
    }
  });
}

int MPI_Cart_rank(MPI_Comm comm, const int* coordinates, int* rank) {
  return call(comm, [&] {
    require_array(coordinates, std::ssize(dimensions_of(comm)), "coords");
    require_pointer(rank, "rank");
    const Dimensions& dimensions = dimensions_of(comm);
    *rank = rank_at(dimensions, coordinates);
    if (*rank == MPI_PROC_NULL)
      refuse(MPI_ERR_ARG, "({}) is outside the grid", fmt::join(coordinates, coordinates + dimensions.size(), ", "));
  });
}

int MPI_Cart_shift(MPI_Comm comm, int axis, int distance, int* source, int* destination) {
  return call(comm, [&] {
    require_pointer(source, "rank_source");
    require_pointer(destination, "rank_dest");
    *source = rank_along(comm, axis, -distance);
    *destination = rank_along(comm, axis, distance);
  });
}

}  // extern "C"
}  // namespace rondo::mpi

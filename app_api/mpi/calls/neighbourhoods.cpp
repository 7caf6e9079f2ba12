// The collectives among the neighbours of a Cartesian or distributed graph topology.

#include <numeric>

#include "app_api/mpi/objects/collective_call.hpp"
#include "app_api/mpi/transfers/peer_buffers.hpp"

namespace rondo::mpi {
namespace {

/// A rank's neighbours, and the place of each one's part in the program's buffer.
struct Neighbourhood {
  Neighbours ranks;
  std::vector<int> source_places;
  std::vector<int> destination_places;
};

std::vector<int> places_in_order(std::size_t count) {
  std::vector<int> places(count);
  std::iota(places.begin(), places.end(), 0);
  return places;
}

Neighbourhood neighbourhood_of(MPI_Comm comm) {
  if (const std::optional<GraphEdges>& graph = get(comm).graph) {
    const Neighbours& ranks = graph->ranks;
    return {ranks, places_in_order(ranks.sources.size()), places_in_order(ranks.destinations.size())};
  }
  if (!get(comm).dimensions) refuse(MPI_ERR_TOPOLOGY, "the communicator has no topology");
  const std::vector<int> around = cartesian_neighbours(comm);
  Neighbourhood found;
  for (int place = 0; place < std::ssize(around); ++place) {
    if (around[place] != MPI_PROC_NULL) {
      found.ranks.destinations.push_back(around[place]);
      found.destination_places.push_back(place);
    }
    // What goes down a dimension arrives from above. This order keeps that true when both neighbours are one rank.
    if (const int opposite = place ^ 1; around[opposite] != MPI_PROC_NULL) {
      found.ranks.sources.push_back(around[opposite]);
      found.source_places.push_back(opposite);
    }
  }
  return found;
}

struct NeighbourBuffers {
  BlockedBuffer out;
  BlockedBuffer in;

  void finish() const { in.unpack(); }
};

RequestState start_among_neighbours(MPI_Comm comm, const PeerBuffers& out, const PeerBuffers& in, Caller caller) {
  const Neighbourhood neighbours = neighbourhood_of(comm);
  const auto parts_at = [](const PeerBuffers& parts, const std::vector<int>& places) {
    const int count = static_cast<int>(places.size());
    return BlockedBuffer([&](int i) { return parts(places[i]); }, count, 0, count);
  };
  const auto data = std::make_shared<NeighbourBuffers>(
      NeighbourBuffers{parts_at(out, neighbours.destination_places), parts_at(in, neighbours.source_places)});
  return finishing(comm, data,
                   get(comm).all.start_neighbour_alltoallv(neighbours.ranks, data->out.pack(), data->out.blocks(),
                                                           data->in.bytes(), data->in.blocks(), caller));
}

}  // namespace

extern "C" {

int MPI_Neighbor_allgather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count,
                           MPI_Datatype in_type, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    return start_among_neighbours(comm, whole_buffer(out, out_count, out_type), equal_parts(in, in_count, in_type),
                                  caller);
  });
}

int MPI_Ineighbor_allgather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count,
                            MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_among_neighbours(comm, whole_buffer(out, out_count, out_type), equal_parts(in, in_count, in_type),
                                  caller);
  });
}

int MPI_Neighbor_allgatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int* in_counts,
                            const int* in_offsets, MPI_Datatype in_type, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    return start_among_neighbours(comm, whole_buffer(out, out_count, out_type),
                                  listed_parts(in, in_counts, in_offsets, in_type), caller);
  });
}

int MPI_Ineighbor_allgatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int* in_counts,
                             const int* in_offsets, MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_among_neighbours(comm, whole_buffer(out, out_count, out_type),
                                  listed_parts(in, in_counts, in_offsets, in_type), caller);
  });
}

int MPI_Neighbor_alltoall(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count,
                          MPI_Datatype in_type, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    return start_among_neighbours(comm, equal_parts(out, out_count, out_type), equal_parts(in, in_count, in_type),
                                  caller);
  });
}

int MPI_Ineighbor_alltoall(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count,
                           MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_among_neighbours(comm, equal_parts(out, out_count, out_type), equal_parts(in, in_count, in_type),
                                  caller);
  });
}

int MPI_Neighbor_alltoallv(const void* out, const int* out_counts, const int* out_offsets, MPI_Datatype out_type,
                           void* in, const int* in_counts, const int* in_offsets, MPI_Datatype in_type, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    return start_among_neighbours(comm, listed_parts(out, out_counts, out_offsets, out_type),
                                  listed_parts(in, in_counts, in_offsets, in_type), caller);
  });
}

int MPI_Ineighbor_alltoallv(const void* out, const int* out_counts, const int* out_offsets, MPI_Datatype out_type,
                            void* in, const int* in_counts, const int* in_offsets, MPI_Datatype in_type, MPI_Comm comm,
                            MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_among_neighbours(comm, listed_parts(out, out_counts, out_offsets, out_type),
                                  listed_parts(in, in_counts, in_offsets, in_type), caller);
  });
}

int MPI_Neighbor_alltoallw(const void* out, const int* out_counts, const MPI_Aint* out_offsets,
                           const MPI_Datatype* out_types, void* in, const int* in_counts, const MPI_Aint* in_offsets,
                           const MPI_Datatype* in_types, MPI_Comm comm) {
  return run_collective(comm, [&](Caller caller) {
    return start_among_neighbours(comm, typed_parts(out, out_counts, out_offsets, out_types),
                                  typed_parts(in, in_counts, in_offsets, in_types), caller);
  });
}

int MPI_Ineighbor_alltoallw(const void* out, const int* out_counts, const MPI_Aint* out_offsets,
                            const MPI_Datatype* out_types, void* in, const int* in_counts, const MPI_Aint* in_offsets,
                            const MPI_Datatype* in_types, MPI_Comm comm, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) {
    return start_among_neighbours(comm, typed_parts(out, out_counts, out_offsets, out_types),
                                  typed_parts(in, in_counts, in_offsets, in_types), caller);
  });
}

}  // extern "C"
}  // namespace rondo::mpi

// Distributed graph topologies. Ranks keep their order.

#include <map>

#include "app_api/mpi/objects/call.hpp"

namespace rondo::mpi {
namespace {

const GraphEdges& graph_of(MPI_Comm comm) {
  if (!get(comm).graph) refuse(MPI_ERR_TOPOLOGY, "the communicator has no distributed graph topology");
  return *get(comm).graph;
}

std::vector<int> checked_ranks(MPI_Comm comm, const int* ranks, int count, const char* name) {
  require_array(ranks, count, name);
  std::vector<int> all(ranks, ranks + checked_count(count));
  for (const int rank : all) get(comm).locate(rank, "end of an edge");
  return all;
}

/// The edges of a graph without weights get 1.
std::vector<int> checked_weights(const int* weights, int count) {
  std::vector<int> all(count, 1);
  if (weights == MPI_UNWEIGHTED || count == 0) return all;
  if (weights == MPI_WEIGHTS_EMPTY) refuse(MPI_ERR_ARG, "MPI_WEIGHTS_EMPTY was given for {} edges", count);
  std::copy_n(weights, count, all.begin());
  if (const int least = std::ranges::min(all); least < 0) refuse(MPI_ERR_ARG, "the weight {} is negative", least);
  return all;
}

MPI_Comm add_graph(MPI_Comm comm, GraphEdges edges, Caller caller) {
  MPI_Comm made = add_comm(Comm(get(comm).intra().dup(caller)), get(comm));
  get(made).graph = std::move(edges);
  return made;
}

void copy_edges(const std::vector<int>& values, int room, int* array) {
  if (array == MPI_UNWEIGHTED || array == MPI_WEIGHTS_EMPTY) return;
  std::copy_n(values.begin(), std::min(checked_count(room), values.size()), array);
}

/// One end of an edge, on its way to the rank that it belongs to.
struct EdgeEnd {
  int other;
  int weight;
  int is_incoming;
};

/// Tells the ranks at both ends of each edge about it, and returns what this rank is told.
GraphEdges distribute_edges(const Communicator& ranks, const std::map<int, std::vector<EdgeEnd>>& ends, Caller caller) {
  std::vector<Parcel<EdgeEnd>> parcels;
  parcels.reserve(ends.size());
  for (const auto& [rank, data] : ends) parcels.push_back({rank, data});
  GraphEdges edges;
  for (const Parcel<EdgeEnd>& parcel : ranks.sparse_exchange(parcels, caller)) {
    for (const EdgeEnd& end : parcel.data) {
      (end.is_incoming != 0 ? edges.ranks.sources : edges.ranks.destinations).push_back(end.other);
      (end.is_incoming != 0 ? edges.source_weights : edges.destination_weights).push_back(end.weight);
    }
  }
  return edges;
}

}  // namespace

extern "C" {

int MPI_Dist_graph_create_adjacent(MPI_Comm comm, int source_count, const int* sources, const int* source_weights,
                                   int destination_count, const int* destinations, const int* destination_weights,
                                   MPI_Info, int, MPI_Comm* made) {
  return call(comm, [&](Caller caller) {
    require_pointer(made, "comm_dist_graph");
    GraphEdges edges{{checked_ranks(comm, sources, source_count, "sources"),
                      checked_ranks(comm, destinations, destination_count, "destinations")},
                     source_weights != MPI_UNWEIGHTED || destination_weights != MPI_UNWEIGHTED,
                     checked_weights(source_weights, source_count),
                     checked_weights(destination_weights, destination_count)};
    *made = add_graph(comm, std::move(edges), caller);
  });
}

int MPI_Dist_graph_create(MPI_Comm comm, int count, const int* sources, const int* degrees, const int* destinations,
                          const int* weights, MPI_Info, int, MPI_Comm* made) {
  return call(comm, [&](Caller caller) {
    require_pointer(made, "comm_dist_graph");
    require_array(degrees, count, "degrees");
    const std::vector<int> origins = checked_ranks(comm, sources, count, "sources");
    std::vector<int> from;
    for (int i = 0; i < count; ++i) from.insert(from.end(), checked_count(degrees[i]), origins[i]);
    const int total = static_cast<int>(from.size());
    const std::vector<int> to = checked_ranks(comm, destinations, total, "destinations");
    const std::vector<int> weight = checked_weights(weights, total);

    std::map<int, std::vector<EdgeEnd>> ends;
    for (int i = 0; i < total; ++i) {
      ends[from[i]].push_back({to[i], weight[i], 0});
      ends[to[i]].push_back({from[i], weight[i], 1});
    }
    GraphEdges edges = distribute_edges(get(comm).intra(), ends, caller);
    edges.is_weighted = weights != MPI_UNWEIGHTED;
    *made = add_graph(comm, std::move(edges), caller);
  });
}

int MPI_Dist_graph_neighbors_count(MPI_Comm comm, int* sources, int* destinations, int* is_weighted) {
  return call(comm, [&] {
    require_pointer(sources, "indegree");
    require_pointer(destinations, "outdegree");
    require_pointer(is_weighted, "weighted");
    *sources = graph_of(comm).ranks.sources.size();
    *destinations = graph_of(comm).ranks.destinations.size();
    *is_weighted = graph_of(comm).is_weighted;
  });
}

int MPI_Dist_graph_neighbors(MPI_Comm comm, int source_room, int* sources, int* source_weights, int destination_room,
                             int* destinations, int* destination_weights) {
  return call(comm, [&] {
    const GraphEdges& edges = graph_of(comm);
    require_array(sources, std::min<MPI_Count>(source_room, std::ssize(edges.ranks.sources)), "sources");
    require_array(destinations, std::min<MPI_Count>(destination_room, std::ssize(edges.ranks.destinations)),
                  "destinations");
    copy_edges(edges.ranks.sources, source_room, sources);
    copy_edges(edges.ranks.destinations, destination_room, destinations);
    if (!edges.is_weighted) return;
    copy_edges(edges.source_weights, source_room, source_weights);
    copy_edges(edges.destination_weights, destination_room, destination_weights);
  });
}

}  // extern "C"
}  // namespace rondo::mpi

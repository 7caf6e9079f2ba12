#pragma once

#include <optional>
#include <string>
#include <vector>

#include <rondo/communicator.hpp>

#include "app_api/mpi/objects/attributes.hpp"
#include "app_api/mpi/objects/mpi_error.hpp"
#include "comm/base/process_id.hpp"

namespace rondo::mpi {

using Group = std::vector<comm::ProcessId>;

/// One dimension of a Cartesian topology.
struct Dimension {
  int length;
  bool periodic;
};

/// This rank's edges in a distributed graph.
struct GraphEdges {
  Neighbours ranks;
  bool is_weighted = false;
  std::vector<int> source_weights = {};
  std::vector<int> destination_weights = {};
};

/// What an MPI_Comm stands for. Its peers are the ranks that its messages name: its own, or those of the other group.
struct Comm {
  explicit Comm(const Communicator& ranks) : Comm(ranks, ranks) {}
  /// Makes an intercommunicator. `both` has one group after the other.
  Comm(Communicator own, Communicator both)
      : local(std::move(own)),
        all(std::move(both)),
        first_peer(is_inter() && all.rank() == local.rank() ? local.size() : 0),
        peers(is_inter() ? all.size() - local.size() : all.size()) {}

  bool is_inter() const { return all.size() != local.size(); }

  /// Returns the ranks, for a call that has no meaning between two groups, and refuses an intercommunicator.
  const Communicator& intra() const {
    if (is_inter()) refuse(MPI_ERR_COMM, "this call does not take an intercommunicator");
    return all;
  }

  bool has_peer(int peer) const { return static_cast<unsigned>(peer) < static_cast<unsigned>(peers); }
  /// Returns a peer's rank in `all`. `role` is what the caller meant it to be.
  int locate(int peer, const char* role, int error_class = MPI_ERR_RANK) const {
    if (!has_peer(peer)) {
      refuse(error_class, "the {} is rank {}, but the communicator has only ranks 0 to {}", role, peer, peers - 1);
    }
    return first_peer + peer;
  }
  int locate_root(int root) const { return locate(root, "root", MPI_ERR_ROOT); }

  Group local_group() const;
  Group peer_group() const;

  Communicator local;
  Communicator all;
  int first_peer;
  int peers;

  MPI_Errhandler error_handler = MPI_ERRORS_ARE_FATAL;
  std::optional<std::vector<Dimension>> dimensions;
  std::optional<GraphEdges> graph;
  /// They are in the order in which they were set.
  std::vector<Attribute> attributes;
  std::string name;
};

/// Gives a handle to a new communicator, which takes its error handler from `origin`.
MPI_Comm add_comm(Comm comm, const Comm& origin);
void free_comm(MPI_Comm& comm);
/// Does what MPI_Comm_split does.
MPI_Comm split(const Comm& comm, int colour, int key, Caller caller);

/// Returns the ranks before and after this one in each dimension of a grid, or MPI_PROC_NULL past an edge.
std::vector<int> cartesian_neighbours(MPI_Comm comm);

/// Returns MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL.
int compare(Group first, Group second);
/// Returns MPI_UNDEFINED for a process that is not in the group.
int rank_in(const Group& group, comm::ProcessId process);
/// Returns the members of `first` that are not in `second`.
Group difference(const Group& first, const Group& second);
MPI_Group add_group(Group group);

}  // namespace rondo::mpi

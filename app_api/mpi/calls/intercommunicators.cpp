// Communicators between two groups, and spawning.

#include <algorithm>
#include <filesystem>

#include "app_api/mpi/objects/call.hpp"
#include "comm/api/internals.hpp"

namespace rondo::mpi {
namespace {

const Comm& inter(MPI_Comm comm) {
  if (!get(comm).is_inter()) refuse(MPI_ERR_COMM, "this call needs an intercommunicator");
  return get(comm);
}

/// The leaders of two groups exchange their groups, and agree on an id. Returns that, and both groups in order, or no
/// ranks if the groups overlap.
std::pair<comm::ContextId, Group> exchange_groups(const Group& own, const Comm& bridge, int other_leader, int tag,
                                                  Caller caller) {
  const int leader = bridge.locate(other_leader, "remote leader");
  const Communicator internal = comm::Internals::internal_duplicate_of(bridge.all);
  Request sent = internal.start_send(own, leader, tag, caller);
  const Group others = internal.receive_vector<comm::ProcessId>(leader, tag, caller);
  sent.wait(caller);
  if (std::ranges::find_first_of(own, others) != own.end()) return {};

  const bool comes_first = own.front() < others.front();
  comm::ContextId id = comm::Internals::new_context_id(internal);
  if (comes_first) {
    internal.send(id, leader, tag, caller);
  } else {
    internal.receive(id, leader, tag, caller);
  }
  Group both = comes_first ? own : others;
  std::ranges::copy(comes_first ? others : own, std::back_inserter(both));
  return {id, both};
}

Spawn describe_children(const char* program, char** arguments, int ranks, MPI_Info info) {
  require_pointer(program, "command");
  Spawn children{.program = program, .ranks = ranks};
  for (; arguments != MPI_ARGV_NULL && *arguments != nullptr; ++arguments) children.arguments.emplace_back(*arguments);
  for (const auto& [key, value] : info == MPI_INFO_NULL ? Info() : get(info)) {
    if (key == "host" || key == "hosts" || key == "add-host") children.hosts = value;
    if (key == "wdir") children.folder = value;
  }
  // As other MPI libraries do, look in the current folder first.
  if (std::filesystem::is_regular_file(program)) children.program = std::filesystem::absolute(program);
  return children;
}

}  // namespace

extern "C" {

int MPI_Comm_test_inter(MPI_Comm comm, int* flag) {
  return call(comm, [&] {
    require_pointer(flag, "flag");
    *flag = get(comm).is_inter();
  });
}

int MPI_Comm_remote_size(MPI_Comm comm, int* size) {
  return call(comm, [&] {
    require_pointer(size, "size");
    *size = inter(comm).peers;
  });
}

int MPI_Comm_remote_group(MPI_Comm comm, MPI_Group* group) {
  return call(comm, [&] {
    require_pointer(group, "group");
    *group = add_group(inter(comm).peer_group());
  });
}

int MPI_Intercomm_merge(MPI_Comm comm, int high, MPI_Comm* made) {
  return call(comm, [&](Caller caller) {
    require_pointer(made, "newintracomm");
    *made = add_comm(Comm(inter(comm).all.split(0, high != 0 ? 1 : 0, caller)), get(comm));
  });
}

int MPI_Intercomm_create(MPI_Comm comm, int leader, MPI_Comm bridge, int other_leader, int tag, MPI_Comm* made) {
  return call(comm, [&](Caller caller) {
    require_pointer(made, "newintercomm");
    const Communicator& own = get(comm).intra();
    struct {
      comm::ContextId id;
      std::size_t size;
    } header{};
    Group both;
    if (get(comm).locate(leader, "local leader") == own.rank()) {
      std::tie(header.id, both) = exchange_groups(get(comm).local_group(), get(bridge), other_leader, tag, caller);
      header.size = both.size();
    }
    own.broadcast(header, leader, caller);
    if (header.size == 0) refuse(MPI_ERR_GROUP, "the two groups overlap");
    both.resize(header.size);
    own.broadcast(both, leader, caller);
    *made = add_comm({own.dup(caller), comm::Internals::assemble(own, header.id, both)}, get(comm));
  });
}

int MPI_Comm_spawn(const char* program, char** arguments, int ranks, MPI_Info info, int root, MPI_Comm comm,
                   MPI_Comm* made, int* errors) {
  return call(comm, [&](Caller caller) {
    require_pointer(made, "intercomm");
    const Communicator& parents = get(comm).intra();
    const bool at_root = get(comm).locate_root(root) == parents.rank();
    const Communicator root_first = parents.split(0, at_root ? 0 : 1, caller);
    parents.broadcast(ranks, root, caller);
    const Spawn children = at_root ? describe_children(program, arguments, ranks, info) : Spawn{.ranks = ranks};
    const auto tell_each = [&](int code) {
      if (errors != MPI_ERRCODES_IGNORE) std::fill_n(errors, ranks, code);
    };
    std::optional<Intercommunicator> link;
    try {
      link = session().runtime.spawn(root_first, children, caller);
    } catch (const Error& error) {
      tell_each(MPI_ERR_SPAWN);
      throw MpiError(MPI_ERR_SPAWN, error.what());
    }
    tell_each(MPI_SUCCESS);
    *made = add_comm({parents.dup(caller), link->merge(parents.rank(), caller)}, get(comm));
  });
}

int MPI_Comm_get_parent(MPI_Comm* parent) {
  return call([&] {
    require_pointer(parent, "parent");
    *parent = session().parent;
  });
}

int MPI_Comm_disconnect(MPI_Comm* comm) {
  return call(comm != nullptr ? *comm : MPI_COMM_NULL, [&](Caller caller) {
    require_pointer(comm, "comm");
    get(*comm).all.barrier(caller);
    free_comm(*comm);
  });
}

}  // extern "C"
}  // namespace rondo::mpi

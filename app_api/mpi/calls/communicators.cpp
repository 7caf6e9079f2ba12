// Making, freeing and asking about communicators.

#include <rondo/mpi.hpp>

#include "app_api/mpi/objects/attribute_functions.hpp"
#include "app_api/mpi/objects/collective_call.hpp"
#include "comm/api/internals.hpp"

namespace rondo::mpi {
namespace {

/// Until the request completes, the duplicate stands on the ranks of the original, and the program may not use it.
RequestState start_duplicate(MPI_Comm handle, MPI_Comm* made, Caller caller) {
  require_pointer(made, "newcomm");
  const Comm& comm = get(handle);
  const auto all = std::make_shared<std::optional<Communicator>>();
  // The collective starts first, so that a copying function which fails on some ranks only cannot hang the others.
  Request request = comm.all.start_dup(*all, caller);
  *made = add_comm({comm.local, comm.all}, comm);
  get(*made).dimensions = comm.dimensions;
  get(*made).graph = comm.graph;
  try {
    finish_duplicate(session().comms, handle, *made);
  } catch (const MpiError&) {
    request.wait(caller);
    throw;
  }
  const auto install = [all, duplicate = *made] {
    Comm& copy = get(duplicate);
    copy.local = copy.is_inter() ? comm::Internals::part_of(**all, copy.local_group()) : **all;
    copy.all = **all;
  };
  return {.comm = handle, .on_completion = install, .request = std::move(request)};
}

int rank_of_self(const Comm& comm, const Group& group) {
  return rank_in(group, comm::Internals::process_of(comm.all, comm.all.rank()));
}

/// Returns the group, after checking that all its members are in the communicator.
const Group& subset_of(const Comm& comm, MPI_Group handle) {
  const Group& group = get(handle);
  if (const Group outsiders = difference(group, comm.local_group()); !outsiders.empty()) {
    refuse(MPI_ERR_GROUP, "the group is no subset of the communicator's: its rank {} is not in the communicator",
           rank_in(group, outsiders.front()));
  }
  return group;
}

MPI_Comm create(const Comm& comm, const Group& group, Caller caller) {
  const int rank = rank_of_self(comm, group);
  if (rank == MPI_UNDEFINED) return split(comm, MPI_UNDEFINED, 0, caller);
  // Within one group, ranks may ask for several communicators that do not overlap.
  MPI_Comm made = split(comm, comm.is_inter() ? 0 : comm::index_of(group.front()), rank, caller);
  if (made == MPI_COMM_NULL || get(made).local_group() == group) return made;
  free_comm(made);
  refuse(MPI_ERR_GROUP, "the members of the group did not all give that same group, in the same order");
}

}  // namespace

Group Comm::local_group() const { return comm::Internals::processes_of(local); }

Group Comm::peer_group() const {
  const Group both = comm::Internals::processes_of(all);
  return {both.begin() + first_peer, both.begin() + first_peer + peers};
}

MPI_Comm add_comm(Comm comm, const Comm& origin) {
  comm.error_handler = origin.error_handler;
  return session().comms.add(std::move(comm));
}

void free_comm(MPI_Comm& comm) {
  session().comms.check_removable(comm);
  delete_attributes(comm);
  if (comm == session().parent) session().parent = MPI_COMM_NULL;
  session().comms.remove(comm);
}

MPI_Comm split(const Comm& comm, int colour, int key, Caller caller) {
  if (colour < 0 && colour != MPI_UNDEFINED) refuse(MPI_ERR_ARG, "the colour {} is negative", colour);
  const Communicator local = comm.local.split(colour, key, caller);
  if (!comm.is_inter()) return colour == MPI_UNDEFINED ? MPI_COMM_NULL : add_comm(Comm(local), comm);

  const int group_start = comm.all.rank() - comm.local.rank();
  const Comm made(local, comm.all.split(colour, group_start + local.rank(), caller));
  return colour == MPI_UNDEFINED || !made.is_inter() ? MPI_COMM_NULL : add_comm(made, comm);
}

extern "C" {

int MPI_Comm_size(MPI_Comm comm, int* size) {
  return call(comm, [&] {
    require_pointer(size, "size");
    *size = get(comm).local.size();
  });
}

int MPI_Comm_rank(MPI_Comm comm, int* rank) {
  return call(comm, [&] {
    require_pointer(rank, "rank");
    *rank = get(comm).local.rank();
  });
}

int MPI_Comm_group(MPI_Comm comm, MPI_Group* group) {
  return call(comm, [&] {
    require_pointer(group, "group");
    *group = add_group(get(comm).local_group());
  });
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* made) {
  return run_collective(comm, [&](Caller caller) { return start_duplicate(comm, made, caller); });
}

int MPI_Comm_dup_with_info(MPI_Comm comm, MPI_Info, MPI_Comm* made) {
  return run_collective(comm, [&](Caller caller) { return start_duplicate(comm, made, caller); });
}

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm* made, MPI_Request* request) {
  return start_collective(comm, request, [&](Caller caller) { return start_duplicate(comm, made, caller); });
}

int MPI_Comm_split(MPI_Comm comm, int colour, int key, MPI_Comm* made) {
  return call(comm, [&](Caller caller) {
    require_pointer(made, "newcomm");
    *made = split(get(comm), colour, key, caller);
  });
}

int MPI_Comm_set_name(MPI_Comm comm, const char* name) {
  return call(comm, [&] {
    require_pointer(name, "comm_name");
    get(comm).name = name;
  });
}

int MPI_Comm_get_name(MPI_Comm comm, char* name, int* length) {
  return call(comm, [&] {
    require_pointer(name, "comm_name");
    require_pointer(length, "resultlen");
    *length = copy_text(get(comm).name, name, MPI_MAX_OBJECT_NAME);
  });
}

int MPI_Comm_compare(MPI_Comm first, MPI_Comm second, int* likeness) {
  return call(first, [&] {
    require_pointer(likeness, "result");
    const int of_groups = std::max(compare(get(first).local_group(), get(second).local_group()),
                                   compare(get(first).peer_group(), get(second).peer_group()));
    *likeness = first == second ? MPI_IDENT : std::max(of_groups, MPI_CONGRUENT);
  });
}

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info, MPI_Comm* made) {
  return call(comm, [&](Caller caller) {
    require_pointer(made, "newcomm");
    if (type != MPI_COMM_TYPE_SHARED && type != MPI_UNDEFINED) refuse(MPI_ERR_ARG, "{} is not a type of split", type);
    const int node = get(comm).all.nodes(caller)[get(comm).all.rank()];
    *made = split(get(comm), type == MPI_UNDEFINED ? MPI_UNDEFINED : node, key, caller);
  });
}

int MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* made) {
  return call(comm, [&](Caller caller) {
    require_pointer(made, "newcomm");
    *made = create(get(comm), subset_of(get(comm), group), caller);
  });
}

int MPI_Comm_create_group(MPI_Comm handle, MPI_Group group, int tag, MPI_Comm* made) {
  return call(handle, [&](Caller caller) {
    require_pointer(made, "newcomm");
    const Comm& comm = get(handle);
    const Communicator internal = comm::Internals::internal_duplicate_of(comm.intra());
    const Group& members = subset_of(comm, group);
    if (tag < 0) refuse(MPI_ERR_TAG, "the tag {} is negative", tag);
    const int rank = rank_of_self(comm, members);
    *made = MPI_COMM_NULL;
    if (rank == MPI_UNDEFINED) return;

    // Only the members call, so the new id passes down a tree of them.
    const auto rank_of_member = [&](int member) {
      return rank_in(comm::Internals::processes_of(internal), members[member]);
    };
    comm::ContextId id = comm::Internals::new_context_id(internal);
    if (rank > 0) internal.receive(id, rank_of_member((rank - 1) / 2), tag, caller);
    for (const int child : {2 * rank + 1, 2 * rank + 2}) {
      if (child < std::ssize(members)) internal.send(id, rank_of_member(child), tag, caller);
    }
    *made = add_comm(Comm(comm::Internals::assemble(internal, id, members)), comm);
  });
}

int MPI_Comm_free(MPI_Comm* comm) {
  return call(comm != nullptr ? *comm : MPI_COMM_NULL, [&] {
    require_pointer(comm, "comm");
    free_comm(*comm);
  });
}

// Rondo takes no hints, so none is ever in use.

int MPI_Comm_set_info(MPI_Comm comm, MPI_Info) {
  return call(comm, [&] { get(comm); });
}

int MPI_Comm_get_info(MPI_Comm comm, MPI_Info* info) {
  return call(comm, [&] {
    require_pointer(info, "info_used");
    get(comm);
    *info = session().infos.add({});
  });
}

}  // extern "C"
}  // namespace rondo::mpi

MPI_Comm rondo::to_mpi(const Communicator& communicator) { return mpi::session().comms.add(mpi::Comm(communicator)); }

#include "app_api/mpi/objects/session.hpp"

#include <climits>
#include <cstdlib>

#include "app_api/mpi/objects/attribute_functions.hpp"
#include "comm/api/internals.hpp"
#include "launch/rank/process.hpp"

namespace rondo::mpi {
namespace {

// These two are not destroyed at exit, when a request that was left over would wait for ranks that have gone.
Session* only_session = nullptr;
/// It is null if `run_rank` made the process a rank.
Runtime::Process* own_process = nullptr;

void let_error_return(MPI_Comm*, int*, ...) {}

/// Does what must be done while the rank can still communicate.
void close_session(Caller caller) {
  if (open_session == nullptr) return;
  delete_attributes(MPI_COMM_SELF);
  delete_attributes(MPI_COMM_WORLD);
  open_session->detached.splice(open_session->detached.end(), open_session->detached_with_data);
  for (RequestState& state : open_session->detached) {
    if (!state.request.cancel()) state.complete(caller);
  }
  open_session = nullptr;
}

}  // namespace

Session* open_session = nullptr;

Session::Session(Runtime& rank) : runtime(rank) {
  const Communicator& world = runtime.world();
  const comm::ProcessId self = comm::Internals::process_of(world, world.rank());
  comms.predefine(MPI_COMM_WORLD, Comm(world));
  comms.predefine(MPI_COMM_SELF,
                  Comm(comm::Internals::assemble(world, comm::Internals::new_context_id(world), {self})));
  comms[MPI_COMM_WORLD].name = "MPI_COMM_WORLD";
  comms[MPI_COMM_SELF].name = "MPI_COMM_SELF";
  predefine_datatypes(types);
  error_handlers.predefine(MPI_ERRORS_ARE_FATAL, nullptr);
  error_handlers.predefine(MPI_ERRORS_RETURN, let_error_return);
  groups.predefine(MPI_GROUP_EMPTY, {});
  infos.predefine(MPI_INFO_ENV, {{"maxprocs", std::to_string(world.size())}, {"host", runtime.host()}});
  const launch::WorldInfo& world_info = Runtime::Process::current()->world_info();
  predefined_attributes = {{MPI_TAG_UB, INT_MAX},
                           {MPI_HOST, MPI_PROC_NULL},
                           {MPI_IO, MPI_ANY_SOURCE},
                           {MPI_WTIME_IS_GLOBAL, 0},
                           {MPI_UNIVERSE_SIZE, std::max(world_info.slots, world_info.processes)},
                           {MPI_APPNUM, Runtime::Process::current()->part()},
                           {MPI_LASTUSEDCODE, MPI_ERR_LASTCODE}};
  messages.predefine(MPI_MESSAGE_NO_PROC, {});
  for (std::size_t op = number_of(MPI_MAX); op <= number_of(MPI_MAXLOC); ++op) {
    operations.predefine(handle_for<MPI_Op>(op), {});
  }
}

Session& open_late_session() {
  Runtime::Process* process = Runtime::Process::current();
  if (has_ended()) refuse(MPI_ERR_OTHER, "MPI_Finalize has been called");
  if (process == nullptr) refuse(MPI_ERR_OTHER, "MPI_Init has not been called");
  open_session = only_session = new Session(process->runtime());
  process->before_finishing(close_session);
  return *open_session;
}

void start_session(Caller caller) {
  if (own_process != nullptr) refuse(MPI_ERR_OTHER, "MPI_Init has been called already");
  if (!has_started()) {
    own_process = new Runtime::Process;
    own_process->preconnect();
  }
  Session& started = session();
  if (own_process == nullptr || !started.runtime.parents()) return;
  // MPI_Comm_spawn makes the same merge, with lower keys.
  started.parent = started.comms.add({started.runtime.world(), started.runtime.parents()->merge(INT_MAX, caller)});
  get(started.parent).name = "MPI_COMM_PARENT";
}

void end_session(Caller caller) {
  session();
  if (own_process == nullptr) return close_session(caller);
  const int status = own_process->finish(caller);
  delete std::exchange(own_process, nullptr);
  if (status != 0) std::exit(status);
}

bool has_started() { return only_session != nullptr || Runtime::Process::current() != nullptr; }
bool has_ended() { return only_session != nullptr && open_session == nullptr; }

}  // namespace rondo::mpi

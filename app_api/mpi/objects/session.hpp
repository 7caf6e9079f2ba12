#pragma once

#include <list>
#include <map>
#include <thread>

#include <rondo/runtime.hpp>

#include "app_api/mpi/objects/comm.hpp"
#include "app_api/mpi/objects/datatype.hpp"
#include "app_api/mpi/objects/handle_table.hpp"
#include "app_api/mpi/objects/request_state.hpp"

namespace rondo::mpi {

using Info = std::vector<std::pair<std::string, std::string>>;

struct Operation {
  /// A predefined operation has no function.
  MPI_User_function* function = nullptr;
  bool commutes = true;
};

struct ErrorCode {
  int error_class;
  std::string text = {};
};

/// All that MPI keeps between its start and its end.
struct Session {
  explicit Session(Runtime& rank);

  Runtime& runtime;
  HandleTable<MPI_Comm, Comm> comms{"communicator", MPI_ERR_COMM};
  HandleTable<MPI_Datatype, Datatype> types{"datatype", MPI_ERR_TYPE};
  HandleTable<MPI_Errhandler, MPI_Comm_errhandler_function*> error_handlers{"error handler", MPI_ERR_ARG};
  HandleTable<MPI_Group, Group> groups{"group", MPI_ERR_GROUP};
  HandleTable<MPI_Info, Info> infos{"info object", MPI_ERR_INFO};
  HandleTable<MPI_Message, MatchedMessage> messages{"message", MPI_ERR_ARG};
  HandleTable<MPI_Op, Operation> operations{"operation", MPI_ERR_OP};
  HandleTable<MPI_Request, RequestState> requests{"request", MPI_ERR_REQUEST};
  // Requests that are under way with no handle. The latter must hand over their data when they complete.
  std::list<RequestState> detached;
  std::list<RequestState> detached_with_data;
  /// A key that is freed keeps its number, since attributes may still use it.
  std::vector<AttributeKey> keys = std::vector<AttributeKey>(MPI_LASTUSEDCODE + 1);
  /// Every communicator shows these, by their keys.
  std::map<int, int> predefined_attributes;
  /// These are the codes past MPI_ERR_LASTCODE.
  std::map<int, ErrorCode> added_errors;
  /// The full text of the last error that was returned in each class.
  std::map<int, std::string> last_errors;
  /// This is the handler of MPI_FILE_NULL, once the program has set it.
  MPI_Errhandler file_error_handler = MPI_ERRHANDLER_NULL;
  std::span<std::byte> attached_buffer;
  MPI_Comm parent = MPI_COMM_NULL;
  int thread_level = MPI_THREAD_SERIALIZED;
  std::thread::id main_thread = std::this_thread::get_id();
};

/// It is null before MPI_Init and after MPI_Finalize.
extern Session* open_session;

/// Does what MPI_Init does. A process that is a rank already, inside `run_rank`, only gains a session.
void start_session(Caller caller);
/// Does what MPI_Finalize does.
void end_session(Caller caller);
bool has_started();
bool has_ended();
/// Opens a session on a process that is a rank already, and otherwise throws.
Session& open_late_session();

inline Session& session() { return open_session != nullptr ? *open_session : open_late_session(); }

inline Comm& get(MPI_Comm handle) { return session().comms[handle]; }
inline Datatype& get(MPI_Datatype handle) { return session().types[handle]; }
inline Group& get(MPI_Group handle) { return session().groups[handle]; }
inline Info& get(MPI_Info handle) { return session().infos[handle]; }
inline Operation& get(MPI_Op handle) { return session().operations[handle]; }
inline RequestState& get(MPI_Request handle) { return session().requests[handle]; }

}  // namespace rondo::mpi

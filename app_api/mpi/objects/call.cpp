#include "app_api/mpi/objects/call.hpp"

#include <cstdlib>

#include "comm/base/call_site.hpp"
#include "comm/messages/receive_mismatch.hpp"
#include "launch/rank/process.hpp"

namespace rondo::mpi {

MpiError current_error() {
  try {
    throw;
  } catch (const MpiError& failure) {
    return failure;
  } catch (const comm::ReceiveMismatch& mismatch) {
    return {mismatch.too_long ? MPI_ERR_TRUNCATE : MPI_ERR_TYPE, mismatch.what()};
  } catch (const InputError& error) {
    // No handler can mend the job's own settings.
    std::exit(launch::report_alone(error));
  } catch (const std::bad_alloc&) {
    return {MPI_ERR_NO_MEM, "the rank is out of memory"};
  } catch (const std::exception& error) {
    return {MPI_ERR_OTHER, error.what()};
  }
}

int raise_error(const MpiError& failure, MPI_Comm comm, const char* function, Caller caller, MPI_Errhandler chosen) {
  // Rondo's own errors say where the call was made.
  const std::string place = comm::describe_call_site(caller);
  const bool has_place = std::string_view(failure.what()).find(place) != std::string_view::npos;
  const std::string text = fmt::format("{}{}: {}", function, has_place ? "" : " at " + place, failure.what());
  if (open_session == nullptr) end_job(text);

  if (failure.comm != MPI_COMM_NULL) comm = failure.comm;
  if (session().comms.find(comm) == nullptr) comm = MPI_COMM_WORLD;
  if (chosen == MPI_ERRHANDLER_NULL) chosen = get(comm).error_handler;
  MPI_Comm_errhandler_function* handler = session().error_handlers[chosen];
  if (handler == nullptr) end_job(text);
  session().last_errors[failure.code] = text;
  int code = failure.code;
  handler(&comm, &code);
  return code;
}

void end_job(const std::string& reason) {
  if (Runtime::Process* process = Runtime::Process::current()) std::_Exit(process->fail(reason));
  std::fflush(nullptr);
  std::_Exit(launch::report_alone(Error(reason)));
}

}  // namespace rondo::mpi
